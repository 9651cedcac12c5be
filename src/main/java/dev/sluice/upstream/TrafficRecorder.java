package dev.sluice.upstream;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.Store;
import dev.sluice.store.log.Commit;

/**
 * Keeps a cluster's {@link Traffic} across restarts, as connector state. The counters are written with commits that
 * happen anyway. They get a commit of their own only at a stop, or when much traffic is unsaved. Thread-safe.
 */
public final class TrafficRecorder {
    /** What a crash may lose, apart from the traffic since the last call of {@link #saveIfDue}. */
    static final long MAX_UNSAVED_BYTES = 1 << 20;

    private static final String STATE = "traffic";

    private final Store store;
    private final String cluster;
    private final Traffic traffic;

    /** The sum of both directions that is on disk. */
    private volatile long savedBytes;

    /** Adds the saved counts to the given counters. */
    TrafficRecorder(Store store, String cluster, Traffic traffic) {
        this.store = store;
        this.cluster = cluster;
        this.traffic = traffic;
        byte[] saved = store.connectorStates().get(cluster, STATE);
        if (saved != null) {
            ByteReader in = new ByteReader(saved);
            traffic.addSent(in.varint());
            traffic.addReceived(in.varint());
        }
        savedBytes = traffic.sent() + traffic.received();
    }

    /** Adds the counters to a commit, if they have changed. */
    public void addTo(Commit commit) {
        long sent = traffic.sent();
        long received = traffic.received();
        if (sent + received != savedBytes) {
            store.connectorStates()
                    .put(
                            commit,
                            cluster,
                            STATE,
                            new ByteWriter().varint(sent).varint(received).toArray());
            commit.afterSync(() -> savedBytes = sent + received);
        }
    }

    /** Starts a commit if much traffic is unsaved. Does not block. */
    public void saveIfDue() {
        if (traffic.sent() + traffic.received() - savedBytes >= MAX_UNSAVED_BYTES) {
            var unused = store.update(this::addTo);
        }
    }

    /** Saves the counters and waits for that. A store that has failed is no reason to fail the agent's stop. */
    void save() {
        store.update(this::addTo).handle((saved, error) -> true).join();
    }
}
