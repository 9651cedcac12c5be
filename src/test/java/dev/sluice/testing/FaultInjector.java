package dev.sluice.testing;

import static dev.sluice.testing.Harness.unchecked;
import static java.nio.charset.StandardCharsets.US_ASCII;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.Arrays;

/** Injects faults into an agent's system calls, through a library that is preloaded into that process alone. */
public final class FaultInjector {
    public enum SyncMode {
        WORK,
        DO_NOTHING,
        FAIL,
        HANG,
        /** A flush takes a second, in which writes can stall, and then finds the disk full. */
        FLUSHES_FILL_THE_DISK
    }

    private static final Path LIBRARY = Harness.folder("fault-injector").resolve("fault-injector.so");
    private static final int CLOCK_OFFSET_AT = 0;
    private static final int SYNC_MODE_AT = 8;
    private static final int CALLS_UNTIL_KILL_AT = 16;
    private static final int KILL_PATTERN_AT = 24;
    private static final int KILL_PATTERN_BYTES = 128;

    static {
        Harness.run(
                "gcc", "-shared", "-fPIC", "-Wall", "-Werror", "-o", LIBRARY, "src/test/resources/fault-injector.c");
    }

    private final ByteBuffer control;

    /** Takes effect at the agent's next start. */
    public FaultInjector(AgentProcess agent) {
        Path file = agent.folder.resolve("fault-control");
        control = unchecked(() -> {
            try (FileChannel channel = FileChannel.open(
                    file, StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
                return channel.map(FileChannel.MapMode.READ_WRITE, 0, KILL_PATTERN_AT + KILL_PATTERN_BYTES)
                        .order(ByteOrder.nativeOrder());
            }
        });
        agent.runUnder("env", "LD_PRELOAD=" + LIBRARY, "FAULT_CONTROL_FILE=" + file);
    }

    public void setClockOffset(Duration offset) {
        control.putLong(CLOCK_OFFSET_AT, offset.toSeconds());
    }

    public void setSyncMode(SyncMode behaviour) {
        control.putLong(SYNC_MODE_AT, behaviour.ordinal());
    }

    /**
     * Kills the agent just before the nth call that matches a glob over "sync|unlink THREAD PATH". An nth of 0 disables
     * the kill.
     */
    public void killBefore(int nth, String call) {
        control.putLong(CALLS_UNTIL_KILL_AT, 0);
        control.put(KILL_PATTERN_AT, Arrays.copyOf(call.getBytes(US_ASCII), KILL_PATTERN_BYTES));
        control.putLong(CALLS_UNTIL_KILL_AT, nth);
    }
}
