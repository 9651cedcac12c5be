package dev.sluice.store;

import java.io.File;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;

/** The quota. Senders are refused short of it, which leaves a reserve for cursors, releases and compaction. */
public final class Space {
    private static final long MAX_RESERVE_BYTES = 64 << 20;

    private final File folder;
    private final long maxBytes;
    private final AtomicLong writtenSinceMeasured = new AtomicLong();
    private volatile long measured;
    private volatile boolean refused;

    Space(Path folder, long maxBytes) {
        this.folder = folder.toFile();
        this.maxBytes = maxBytes;
        measure();
    }

    public long maxBytes() {
        return maxBytes;
    }

    public long usedBytes() {
        return measured + writtenSinceMeasured.get();
    }

    /** Whether it is time for what is merely retained to give way. */
    boolean isShort() {
        return refused || usedBytes() >= intakeLimit() - intakeLimit() / 8;
    }

    /** Deletes may use half of the reserve, or a store that rows have filled could never be emptied. */
    void check(long moreBytes, boolean onlyDeletes) {
        if (moreBytes > intakeLimit()) {
            throw new Refusal(
                    "the request is larger than the whole store; send less at once or raise sluice.store.max-size");
        }
        if (usedBytes() + moreBytes > intakeLimit() + (onlyDeletes ? (maxBytes - intakeLimit()) / 2 : 0)) {
            refused = true;
            throw new StoreFullException(maxBytes);
        }
    }

    void wrote(long bytes) {
        writtenSinceMeasured.addAndGet(bytes);
    }

    boolean isStale() {
        return writtenSinceMeasured.get() > 0;
    }

    void relieved() {
        refused = false;
    }

    void measure() {
        long counted = writtenSinceMeasured.get();
        File[] files = folder.listFiles();
        measured =
                files == null ? 0 : Arrays.stream(files).mapToLong(File::length).sum();
        writtenSinceMeasured.addAndGet(-counted);
    }

    private long intakeLimit() {
        return maxBytes - Math.min(maxBytes / 4, MAX_RESERVE_BYTES);
    }
}
