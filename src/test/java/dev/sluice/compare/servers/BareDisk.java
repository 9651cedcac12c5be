package dev.sluice.compare.servers;

import dev.sluice.compare.load.Workload;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/** A baseline for the latency that syncing adds: one thread appends all messages that are due, and syncs. */
public final class BareDisk {
    private BareDisk() {}

    /** Returns the nanoseconds from when each message was due until it was synced. */
    public static long[] syncLatencies(Workload workload, int perSecond) throws IOException {
        long[] synced = new long[workload.messages];
        long gap = 1_000_000_000L / perSecond;
        Path file = Files.createTempFile(Path.of("target"), "bare", ".log");
        try (FileChannel log = FileChannel.open(file, StandardOpenOption.WRITE, StandardOpenOption.DELETE_ON_CLOSE)) {
            long start = System.nanoTime();
            for (int done = 0; done < synced.length; ) {
                LockSupport.parkNanos(start + done * gap - System.nanoTime());
                int due = (int) Math.min(synced.length, (System.nanoTime() - start) / gap + 1);
                for (int i = done; i < due; i++) {
                    log.write(ByteBuffer.wrap(workload.value(i)));
                }
                log.force(false);
                Arrays.fill(synced, done, due, System.nanoTime() - start);
                done = due;
            }
        }
        return IntStream.range(0, synced.length)
                .mapToLong(i -> synced[i] - i * gap)
                .toArray();
    }
}
