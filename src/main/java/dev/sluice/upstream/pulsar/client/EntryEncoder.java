package dev.sluice.upstream.pulsar.client;

import dev.sluice.config.ClusterSettings;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.upstream.EncodingBuffers;
import dev.sluice.upstream.UpstreamException;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import java.util.Locale;
import org.apache.pulsar.common.allocator.PulsarByteBufAllocator;
import org.apache.pulsar.common.api.proto.CompressionType;
import org.apache.pulsar.common.api.proto.MessageMetadata;
import org.apache.pulsar.common.compression.CompressionCodecProvider;
import org.jspecify.annotations.Nullable;

/** Compresses and encrypts entries, as a cluster's settings say. Not thread-safe. */
public final class EntryEncoder {

    private final CompressionType compression;
    private final @Nullable PayloadEncryptor encryptor;

    /** Reads the encryption keys, and throws an {@link UpstreamException} if one cannot be used. */
    public EntryEncoder(ClusterSettings cluster) {
        compression = CompressionType.valueOf(cluster.compression().toUpperCase(Locale.ROOT));
        encryptor = cluster.encryption().publicKeys().isEmpty() ? null : new PayloadEncryptor(cluster.encryption());
    }

    public boolean encrypts() {
        return encryptor != null;
    }

    /** Returns an entry with the contents of {@link EncodingBuffers#batch}, and completes its metadata. */
    public Entry encode(MessageMetadata metadata, EncodingBuffers buffers) {
        ByteWriter raw = buffers.batch();
        metadata.setUncompressedSize(raw.size());
        byte[] payload =
                switch (compression) {
                    case NONE -> raw.toArray();
                    case ZSTD -> buffers.compressWithZstd(raw, EncodingBuffers.DEFAULT_ZSTD_LEVEL, 0);
                    case LZ4, SNAPPY, ZLIB -> compressWithStockCodec(raw);
                };

        if (payload.length < raw.size()) {
            metadata.setCompression(compression);
        } else if (compression != CompressionType.NONE) {
            payload = raw.toArray();
        }
        return new Entry(metadata, encryptor == null ? payload : encryptor.encrypt(payload, metadata));
    }

    private byte[] compressWithStockCodec(ByteWriter raw) {
        ByteBuf source = PulsarByteBufAllocator.DEFAULT.buffer(raw.size());
        try {
            ByteBuf compressed = CompressionCodecProvider.getCompressionCodec(compression)
                    .encode(source.writeBytes(raw.array(), 0, raw.size()));
            byte[] payload = ByteBufUtil.getBytes(compressed);
            compressed.release();
            return payload;
        } finally {
            source.release();
        }
    }
}
