package dev.sluice.store;

import dev.sluice.config.LiveSettings;
import dev.sluice.runtime.MemoryBudget;
import dev.sluice.runtime.Registration;
import dev.sluice.runtime.TimeSource;
import dev.sluice.store.backup.Backups;
import dev.sluice.store.disk.DiskQuota;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.log.Batch;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.Committer;
import dev.sluice.store.log.DeadLetterStore;
import dev.sluice.store.log.LaneLog;
import dev.sluice.store.log.LogFollower;
import dev.sluice.store.log.LogFollowers;
import dev.sluice.store.log.LogReader;
import dev.sluice.store.log.Schedule;
import dev.sluice.store.log.StoreClock;
import dev.sluice.store.log.TopicLog;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.log.range.Removal;
import dev.sluice.store.retention.LogCleaner;
import dev.sluice.store.rocks.Database;
import dev.sluice.store.state.ConnectorStateStore;
import dev.sluice.store.state.ImportLedger;
import dev.sluice.store.state.MessageIds;
import dev.sluice.store.state.MqttInboundStore;
import dev.sluice.store.state.MqttOutboundStore;
import dev.sluice.store.state.ProducerSequenceStore;
import dev.sluice.store.state.RowCache;
import dev.sluice.store.state.RowStore;
import dev.sluice.store.state.SchemaStore;
import dev.sluice.store.state.SubscriptionStore;
import dev.sluice.store.state.WaitingMessageStore;
import dev.sluice.store.state.fetch.LeaderEpochStore;
import dev.sluice.store.state.fetch.PartitionCountStore;
import dev.sluice.store.state.fetch.PendingResetStore;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The entry point to all parts of the store. Thread-safe. */
public final class Store implements Committer, AutoCloseable {
    private final StoreParts parts;
    private final List<BiConsumer<Commit, Schedule.Entry>> releaseListeners = new CopyOnWriteArrayList<>();

    private Store(StoreParts parts) {
        this.parts = parts;
    }

    /** Opens the store, and repairs it if necessary. */
    public static Store open(LiveSettings settings, TimeSource time) {
        return new Store(StoreParts.open(settings, time));
    }

    /** Starts deleting data. Until this call the log stays as it was found, so that followers can place their holds. */
    public void startTrimming() {
        parts.recovery.stopBlockingReads();
        parts.cleaner.start(parts.writer::retryWaiting);
    }

    // Writing

    /** Submits a change of the agent's own. */
    @Override
    public <T> CompletableFuture<T> commit(Function<Commit, T> change) {
        return parts.queue.commit(change);
    }

    /**
     * Submits a sender's change. Changes with the same key, which is usually their topic, keep their order while one of
     * them waits for space. Changes with other keys do not wait for it.
     */
    public <T> CompletableFuture<T> accept(String orderingKey, Function<Commit, T> change) {
        return parts.queue.accept(orderingKey, change);
    }

    /** Each change whose size a client or the data determines must ask this for room. */
    public AdmissionControl admission() {
        return parts.admission;
    }

    // Reading and following the logs

    public @Nullable TopicState topic(String name) {
        return parts.log.topic(name);
    }

    /** See {@link TopicLog#onArchived}. */
    public Registration onArchived(Consumer<List<TopicState>> listener) {
        return parts.log.onArchived(listener);
    }

    /** Returns whether the topic is among {@link #topics}, which it is not if it is unknown or archived. */
    public boolean hasTopicInMemory(String name) {
        return parts.log.hasRecord(name);
    }

    public Collection<TopicState> topics() {
        return parts.log.topics();
    }

    /** Returns the position that the topic's next message gets. */
    public long end(String topic) {
        return parts.log.end(topic);
    }

    /** Visits the batches from the one that contains {@code position}, until the visitor returns false. */
    public void read(TopicState topic, long position, Predicate<Batch> visitor) {
        parts.log.read(topic, position, visitor);
    }

    /** See {@link TopicLog#firstBatchFrom}. */
    public @Nullable Batch firstBatchFrom(TopicState topic, long position) {
        return parts.log.firstBatchFrom(topic, position);
    }

    /** Returns the log as the topic's lane to the cluster sees it. */
    public LaneLog lane(TopicState topic, String cluster) {
        return parts.log.lane(topic, cluster);
    }

    public LogFollowers followers() {
        return parts.log.followers();
    }

    /** Opens a reader at the position, or at the oldest stored message if the position is null. */
    public LogReader newReader(String topic, @Nullable Long position) {
        return new LogReader(parts.log, topic, position);
    }

    /** Opens a follower that keeps the topic's messages from the position on, until it advances or closes. */
    public LogFollower follow(String topic, long position) {
        return parts.log.followers().open(topic, LogFollower.Hold.FIRM, position);
    }

    /**
     * The listener runs on the writer thread after each commit that changed a topic or its lanes. It must not block.
     */
    public Registration onTopicChange(Consumer<TopicState> listener) {
        return parts.log.onTopicChange(listener);
    }

    /** The listener runs within each job that removes messages, so that it can record a loss in the same commit. */
    public void onRemoval(BiConsumer<Commit, Removal> listener) {
        parts.writer.onRemoval(listener);
    }

    // The parts

    public Schedule schedule() {
        return new Schedule(parts.database, parts.log, releaseListeners, importLedger()::endDelay);
    }

    /** The listener runs on the writer thread, within the job that has appended delayed messages to their log. */
    public Registration onRelease(BiConsumer<Commit, Schedule.Entry> listener) {
        releaseListeners.add(listener);
        return () -> releaseListeners.remove(listener);
    }

    public DeadLetterStore deadLetters() {
        return new DeadLetterStore(parts.database, parts.admission::admitDeadLetter);
    }

    public RowStore rows() {
        return new RowStore(parts.database);
    }

    public MqttOutboundStore mqttOutbound() {
        return new MqttOutboundStore(parts.database);
    }

    public RowCache rowCache() {
        return parts.rowCache;
    }

    public PartitionCountStore partitionCounts() {
        return new PartitionCountStore(parts.database);
    }

    public LeaderEpochStore leaderEpochs() {
        return new LeaderEpochStore(parts.database);
    }

    public PendingResetStore pendingResets() {
        return new PendingResetStore(parts.database);
    }

    public MqttInboundStore mqttInbound() {
        return new MqttInboundStore(parts.database, parts.admission::admitWill);
    }

    public SchemaStore schemas() {
        return new SchemaStore(parts.database);
    }

    public WaitingMessageStore waitingMessages() {
        return new WaitingMessageStore(parts.database);
    }

    public ProducerSequenceStore producerSequences() {
        return new ProducerSequenceStore(parts.database);
    }

    public ConnectorStateStore connectorStates() {
        return new ConnectorStateStore(parts.database);
    }

    public SubscriptionStore subscriptions() {
        return new SubscriptionStore(parts.database);
    }

    public MessageIds messageIds() {
        return new MessageIds(parts.database, parts.log, this);
    }

    public ImportLedger importLedger() {
        return new ImportLedger(parts.database);
    }

    public Backups backups() {
        return parts.backups;
    }

    public StoreClock clock() {
        return parts.clock;
    }

    /** Returns the agent's memory budget, which the store shares with all other parts. */
    public MemoryBudget memory() {
        return parts.memory;
    }

    public DiskQuota quota() {
        return parts.quota;
    }

    Database database() {
        return parts.database;
    }

    LogCleaner cleaner() {
        return parts.cleaner;
    }

    /** Returns the random id of this start of the agent. */
    public long runId() {
        return parts.log.runId();
    }

    public long syncCount() {
        return parts.writer.syncCount();
    }

    /** Returns about how long it has lately taken to write and sync a commit. */
    public long syncNanos() {
        return parts.writer.syncNanos();
    }

    // Failures and repairs

    /** Returns why nothing can be stored until the database has been reopened, or null if the store is healthy. */
    public @Nullable StoreException failure() {
        return parts.database.failure();
    }

    /** Returns whether a thread is reading, writing or repairing the store, and so may be waiting for a slow disk. */
    public boolean isUsingDisk() {
        return parts.database.lifecycle().isInUse() || parts.writer.isReopening() || parts.cleaner.isMeasuring();
    }

    /** Returns what past repairs found and lost, as sentences. They stay until a person deletes the reports. */
    public List<String> damageReports() {
        return parts.damageReports.readReports();
    }

    /** See {@link TopicLog#repairCount}. */
    public long repairCount() {
        return parts.log.repairCount();
    }

    /** See {@link TopicLog#repairStamp}. */
    public long repairStamp() {
        return parts.log.repairStamp();
    }

    /** The listener runs on the writer thread after each repair, before the next commit. It must not block. */
    public Registration onRepair(Runnable listener) {
        return parts.reopenListeners.add(repaired -> {
            if (repaired) {
                listener.run();
            }
        });
    }

    /** Like {@link #onRepair}, for a reopening without a repair. A commit that failed may have reached the disk. */
    public Registration onReopenIntact(Runnable listener) {
        return parts.reopenListeners.add(repaired -> {
            if (!repaired) {
                listener.run();
            }
        });
    }

    /** Runs a step of the agent's start. If the step runs into damage, waits for the repair and runs the step again. */
    public <T> T retryAfterRepair(Supplier<T> step) {
        long repairsBefore = repairCount();
        try {
            return step.get();
        } catch (StoreException | CompletionException e) {
            // The writer repairs between two commits, so the repair is over when the second of these has completed.
            update(commit -> {}).join();
            update(commit -> {}).join();
            if (repairCount() == repairsBefore) {
                throw e;
            }
            return step.get();
        }
    }

    @Override
    public void close() {
        parts.close();
    }
}
