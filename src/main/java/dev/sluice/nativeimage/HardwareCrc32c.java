package dev.sluice.nativeimage;

import com.oracle.svm.core.annotate.Alias;
import com.oracle.svm.core.annotate.Substitute;
import com.oracle.svm.core.annotate.TargetClass;
import java.util.Objects;
import java.util.zip.CRC32C;
import org.graalvm.nativeimage.PinnedObject;
import org.graalvm.nativeimage.Platform;
import org.graalvm.nativeimage.c.function.CFunction;
import org.graalvm.nativeimage.c.function.CFunctionPointer;
import org.graalvm.nativeimage.c.function.InvokeCFunctionPointer;
import org.graalvm.word.PointerBase;
import org.graalvm.word.WordFactory;

/**
 * Computes CRC32C, the checksum of Kafka and Pulsar, with the CPU's own instruction. GraalVM compiles the JDK's code to
 * table lookups. RocksDB's library for arm64 detects the instruction at run time, so its function is called instead.
 * Its library for amd64 does not use the instruction, so the JDK's code stays there.
 */
final class HardwareCrc32c {
    /** The linker's name for {@code rocksdb::crc32c::Extend(uint32_t, const char*, size_t)}. */
    static final String SYMBOL = "_ZN7rocksdb6crc32c6ExtendEjPKcm";

    /** For fewer bytes, the call costs more than it saves. */
    private static final int MIN_BYTES = 64;

    private static final int CALLS_PER_LOOKUP = 1_024;

    private static volatile long extendAddress;

    /** Not synchronized, because a lost update only shifts a lookup. */
    private static int callsWithoutLibrary;

    private HardwareCrc32c() {}

    private interface Extend extends CFunctionPointer {
        /** Without a transition, no garbage collection runs during the call and has to work around the pinned array. */
        @InvokeCFunctionPointer(transition = CFunction.Transition.NO_TRANSITION)
        int call(int checksum, PointerBase bytes, long length);
    }

    @TargetClass(className = "com.oracle.svm.core.jdk.NativeLibrarySupport")
    static final class LoadedLibraries {
        @Alias
        static native LoadedLibraries singleton();

        @Alias
        native PointerBase findSymbol(String name);
    }

    @TargetClass(CRC32C.class)
    static final class JdkChecksum {
        /** The complement of the checksum so far. */
        @Alias
        private int crc;

        @Alias
        static native int updateBytes(int crc, byte[] array, int from, int to);

        @Substitute
        public void update(byte[] array, int offset, int length) {
            crc = ~extend(~crc, array, offset, length);
        }
    }

    /** Returns the checksum of the bytes that {@code checksum} covers, followed by these. */
    static int extend(int checksum, byte[] array, int offset, int length) {
        Objects.checkFromIndexSize(offset, length, array.length);
        if (length < MIN_BYTES || !isAvailable()) {
            return ~JdkChecksum.updateBytes(~checksum, array, offset, offset + length);
        }
        Extend function = WordFactory.pointer(extendAddress);
        try (PinnedObject pinned = PinnedObject.create(array)) {
            return function.call(checksum, pinned.addressOfArrayElement(offset), length);
        }
    }

    /** The library is loaded with the store, which some commands never open. So a failed lookup is rarely repeated. */
    private static boolean isAvailable() {
        if (extendAddress == 0
                && Platform.includedIn(Platform.AARCH64.class)
                && callsWithoutLibrary++ % CALLS_PER_LOOKUP == 0) {
            extendAddress = LoadedLibraries.singleton().findSymbol(SYMBOL).rawValue();
        }
        return extendAddress != 0;
    }
}
