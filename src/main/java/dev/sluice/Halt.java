package dev.sluice;

import io.quarkus.runtime.ImageMode;
import org.graalvm.nativeimage.c.function.CFunction;

/** Ends the process with a failure, at once. */
final class Halt {
    private static final int EXIT_FAILURE = 1;

    private Halt() {}

    static void now() {
        if (ImageMode.current().isNativeImage()) {
            // The runtime's halt runs RocksDB's destructors, which wait for a flush that may hang.
            exitWithoutCleanup(EXIT_FAILURE);
        }
        Runtime.getRuntime().halt(EXIT_FAILURE);
    }

    @CFunction("_exit")
    private static native void exitWithoutCleanup(int status);
}
