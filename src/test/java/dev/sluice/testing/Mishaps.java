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

/** Changes what an agent's system calls do, through a library that is preloaded into it alone. */
public final class Mishaps {
    public enum Syncs {
        WORK,
        DO_NOTHING,
        FAIL
    }

    private static final Path LIBRARY = Harness.folder("mishaps").resolve("mishaps.so");
    private static final int CLOCK = 0;
    private static final int SYNCS = 8;
    private static final int CALLS_TO_LIVE = 16;
    private static final int FATAL_CALL = 24;
    private static final int FATAL_CALL_BYTES = 128;

    static {
        Harness.run("gcc", "-shared", "-fPIC", "-Wall", "-Werror", "-o", LIBRARY, "src/test/resources/mishaps.c");
    }

    private final ByteBuffer orders;

    /** Takes effect at the agent's next start. */
    public Mishaps(AgentProcess agent) {
        Path file = agent.folder.resolve("mishaps");
        orders = unchecked(() -> {
            try (FileChannel channel = FileChannel.open(
                    file, StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
                return channel.map(FileChannel.MapMode.READ_WRITE, 0, FATAL_CALL + FATAL_CALL_BYTES)
                        .order(ByteOrder.nativeOrder());
            }
        });
        agent.runUnder("env", "LD_PRELOAD=" + LIBRARY, "MISHAPS=" + file);
    }

    public void clockOffBy(Duration offset) {
        orders.putLong(CLOCK, offset.toSeconds());
    }

    public void syncs(Syncs behaviour) {
        orders.putLong(SYNCS, behaviour.ordinal());
    }

    /** Kills the agent just before the nth call that matches a glob over "sync|unlink THREAD PATH". 0 is never. */
    public void dieBefore(int nth, String call) {
        orders.putLong(CALLS_TO_LIVE, 0);
        orders.put(FATAL_CALL, Arrays.copyOf(call.getBytes(US_ASCII), FATAL_CALL_BYTES));
        orders.putLong(CALLS_TO_LIVE, nth);
    }
}
