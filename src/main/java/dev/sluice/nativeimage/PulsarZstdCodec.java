package dev.sluice.nativeimage;

import com.github.luben.zstd.Zstd;
import com.oracle.svm.core.annotate.Substitute;
import com.oracle.svm.core.annotate.TargetClass;
import io.netty.buffer.ByteBuf;
import org.apache.pulsar.common.allocator.PulsarByteBufAllocator;
import org.apache.pulsar.common.compression.CompressionCodecZstd;

/**
 * Makes Pulsar's client compress with the native zstd library. The client's Java port takes a quarter of the client's
 * time in the native binary.
 */
@TargetClass(CompressionCodecZstd.class)
final class PulsarZstdCodec {
    @Substitute
    public ByteBuf encode(ByteBuf source) {
        int length = source.readableBytes();
        int bound = (int) Zstd.compressBound(length);
        // The library takes only direct buffers, and a message outside a batch is on the heap.
        ByteBuf plain = PulsarByteBufAllocator.DEFAULT.directBuffer(length);
        try {
            plain.writeBytes(source, source.readerIndex(), length);
            ByteBuf packed = PulsarByteBufAllocator.DEFAULT.directBuffer(bound, bound);
            return packed.writerIndex(Zstd.compress(packed.nioBuffer(0, bound), plain.nioBuffer(), 1));
        } finally {
            plain.release();
        }
    }
}
