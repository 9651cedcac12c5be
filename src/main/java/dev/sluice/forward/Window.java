package dev.sluice.forward;

import dev.sluice.store.Lanes;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/** Bounds what is sent past the synced cursors, and so what a crash can repeat. It saves cursors as acks come in. */
final class Window {
    /** Each save is a sync, which senders may have to wait behind. */
    private static final long SAVE_AFTER_MILLIS = 100;

    private static final long RETRY_MILLIS = 1_000;

    private final World world;
    private final long maxBytes;
    private final Consumer<Lane> onSaved;
    private final Set<Lane> unsaved = new LinkedHashSet<>();
    private long usedBytes;
    private long ackedBytes;
    private long saveAt = Long.MAX_VALUE;
    private long notBefore = Long.MIN_VALUE;
    private boolean saving;

    Window(World world, long maxBytes, Consumer<Lane> onSaved) {
        this.world = world;
        this.maxBytes = maxBytes;
        this.onSaved = onSaved;
    }

    boolean hasRoom() {
        return usedBytes < maxBytes;
    }

    boolean isSaved() {
        return !saving && unsaved.isEmpty();
    }

    void sent(Flight flight) {
        flight.lane.sent(flight);
        usedBytes += flight.stretch.bytes();
    }

    void acked(Flight flight) {
        ackedBytes += flight.lane.ack(flight);
        if (flight.lane.hasUnsaved()) {
            unsaved.add(flight.lane);
            saveAt = Math.min(saveAt, world.now() + SAVE_AFTER_MILLIS);
        }
    }

    void rewind(Lane lane) {
        usedBytes -= lane.rewind();
    }

    /** Saves if it is time, and says when to ask again. */
    long saveIfDue(boolean urgent) {
        if (saving || unsaved.isEmpty()) {
            return Long.MAX_VALUE;
        }
        long at = Math.max(notBefore, urgent || ackedBytes >= maxBytes / 4 ? Long.MIN_VALUE : saveAt);
        if (world.now() < at) {
            return at;
        }
        Map<Lane, Place> places = new HashMap<>();
        unsaved.forEach(lane -> places.put(lane, lane.acked()));
        List<Lanes.Progress> progress = unsaved.stream().map(Lane::progress).toList();
        long bytes = ackedBytes;
        saving = true;
        saveAt = Long.MAX_VALUE;
        world.save(progress, saved -> {
            saving = false;
            if (saved) {
                places.forEach(Lane::saved);
                unsaved.removeIf(lane -> !lane.hasUnsaved());
                usedBytes -= bytes;
                ackedBytes -= bytes;
                places.keySet().forEach(onSaved);
            } else {
                saveAt = notBefore = world.now() + RETRY_MILLIS;
            }
        });
        return Long.MAX_VALUE;
    }
}
