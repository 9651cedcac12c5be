package dev.sluice.nativeimage;

import com.oracle.svm.core.annotate.Alias;
import com.oracle.svm.core.annotate.Substitute;
import com.oracle.svm.core.annotate.TargetClass;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import java.util.zip.CRC32C;

/**
 * Quarkus makes Pulsar's client compute its checksums a byte at a time, which takes a tenth of a drain's CPU. The JDK's
 * code is six times as fast, but only its private method can continue from a given checksum.
 */
@TargetClass(className = "com.scurrilous.circe.checksum.Java8IntHash")
final class PulsarChecksum {
    @TargetClass(CRC32C.class)
    static final class JdkChecksum {
        private JdkChecksum() {}

        @Alias
        static native int updateBytes(int state, byte[] array, int from, int to);
    }

    @Substitute
    public int resume(int checksum, ByteBuf buffer, int offset, int length) {
        byte[] bytes = ByteBufUtil.getBytes(buffer, offset, length, /* copy= */ false);
        return ~JdkChecksum.updateBytes(~checksum, bytes, 0, length);
    }
}
