package dev.sluice.forward;

import dev.sluice.config.ClusterSettings;
import dev.sluice.message.Text;
import dev.sluice.store.Clocks;
import dev.sluice.store.LaneState;
import dev.sluice.store.Store;
import dev.sluice.store.TopicState;
import java.util.NavigableMap;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** What a connector may know of the agent and ask of it, for one cluster. Any thread may call it. */
public final class Uplink {
    static final String PAUSED_NOTE = "paused";

    private static final Logger LOG = Logger.getLogger(Uplink.class);

    private final Set<String> topicsWithDeadLetters = ConcurrentHashMap.newKeySet();
    private final Store store;
    private final String agentName;
    private final ClusterSettings settings;
    private final AtomicLong wireBytes = new AtomicLong();
    private final Pacer downlink;
    private long receivedBytes;

    public Uplink(Store store, String agentName, ClusterSettings settings) {
        this.store = store;
        this.agentName = agentName;
        this.settings = settings;
        this.downlink = new Pacer(settings.maxRate());
    }

    public ClusterSettings settings() {
        return settings;
    }

    public String agentName() {
        return agentName;
    }

    /** The random id of this start. */
    public long run() {
        return store.run();
    }

    /** What a broker or a note says of positions holds only under the same stamp. */
    public long repairStamp() {
        return store.repairStamp();
    }

    public Clocks.Now clocks() {
        return store.clocks().now();
    }

    /** The position before which nothing of the topic will be sent again. */
    public long cursor(String topic) {
        TopicState state = store.topic(topic);
        LaneState lane = state == null ? null : state.lanes().get(settings.name());
        return lane == null ? 0 : lane.cursor();
    }

    /** The position from which nothing of the topic has ever been sent. */
    public long end(String topic) {
        return store.end(topic);
    }

    public byte @Nullable [] note(String name) {
        return store.lanes().note(settings.name(), name);
    }

    /** Keeps the connector's own state. It is synced after all that was asked for earlier. */
    public CompletableFuture<?> saveNote(String name, byte @Nullable [] content) {
        return store.update(commit -> store.lanes().setNote(commit, settings.name(), name, content));
    }

    /** Sends messages that the cluster will never take to the dead letters: for each position, the reason. */
    public CompletableFuture<?> condemn(String topic, NavigableMap<Long, String> reasons) {
        if (topicsWithDeadLetters.add(topic)) {
            LOG.warnf(
                    "Topic %s has a dead letter for cluster %s (%s). For this and any more, see: sluice dead-letters list",
                    topic, settings.name(), Text.printable(reasons.firstEntry().getValue()));
        }
        return store.update(commit -> store.deadLetters().condemn(commit, settings.name(), topic, reasons));
    }

    /** Counts bytes that were written to the network. */
    public void wrote(long bytes) {
        wireBytes.addAndGet(bytes);
    }

    /** Counts bytes that a mirror has read, and says how long to wait. Each direction has the whole rate. */
    public synchronized long received(long bytes) {
        receivedBytes += bytes;
        downlink.update(clocks().elapsed(), receivedBytes, 0);
        return downlink.waitMillis(0);
    }

    public boolean isPaused() {
        return note(PAUSED_NOTE) != null;
    }

    public long wireBytes() {
        return wireBytes.get();
    }
}
