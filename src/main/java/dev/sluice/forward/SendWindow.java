package dev.sluice.forward;

import dev.sluice.store.log.Lanes;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Limits the bytes sent beyond the synced cursors, and so how much a crash can duplicate. Saves the cursors as acks
 * arrive.
 */
final class SendWindow {
    /** Saves are batched because each one is a disk sync, which can delay local senders. */
    private static final long SAVE_AFTER_MILLIS = 100;

    private static final long RETRY_MILLIS = 1_000;

    private final DispatcherIo io;
    private final long maxBytes;
    private final long saveAfterBytes;
    private final Consumer<Lane> onSaved;
    private final Set<Lane> unsaved = new LinkedHashSet<>();
    private long usedBytes;
    private long ackedBytes;
    private long saveAt = Long.MAX_VALUE;
    private long notBefore = Long.MIN_VALUE;
    private boolean saving;

    SendWindow(DispatcherIo io, long maxBytes, long saveAfterBytes, Consumer<Lane> onSaved) {
        this.saveAfterBytes = saveAfterBytes;
        this.io = io;
        this.maxBytes = maxBytes;
        this.onSaved = onSaved;
    }

    boolean hasRoom() {
        return usedBytes < maxBytes;
    }

    boolean isSaved() {
        return !saving && unsaved.isEmpty();
    }

    void sent(InFlightBatch batch) {
        batch.lane.sent(batch);
        usedBytes += batch.range.bytes();
    }

    void acked(InFlightBatch batch) {
        ackedBytes += batch.lane.ack(batch);
        if (batch.lane.hasUnsaved()) {
            unsaved.add(batch.lane);
            saveAt = Math.min(saveAt, io.now() + SAVE_AFTER_MILLIS);
        }
    }

    void rewind(Lane lane) {
        usedBytes -= lane.rewind();
    }

    /** Saves the cursors if a save is due, and returns when to call again. */
    long saveIfDue(boolean urgent) {
        if (saving || unsaved.isEmpty()) {
            return Long.MAX_VALUE;
        }
        long at = Math.max(notBefore, urgent || ackedBytes >= saveAfterBytes ? Long.MIN_VALUE : saveAt);
        if (io.now() < at) {
            return at;
        }
        Map<Lane, LaneCursor> cursors = new HashMap<>();
        unsaved.forEach(lane -> cursors.put(lane, lane.acked()));
        List<Lanes.Progress> progress = unsaved.stream().map(Lane::progress).toList();
        long bytes = ackedBytes;
        saving = true;
        saveAt = Long.MAX_VALUE;
        io.save(progress, saved -> {
            saving = false;
            if (saved) {
                cursors.forEach(Lane::saved);
                unsaved.removeIf(lane -> !lane.hasUnsaved());
                usedBytes -= bytes;
                ackedBytes -= bytes;
                cursors.keySet().forEach(onSaved);
            } else {
                saveAt = notBefore = io.now() + RETRY_MILLIS;
            }
        });
        return Long.MAX_VALUE;
    }
}
