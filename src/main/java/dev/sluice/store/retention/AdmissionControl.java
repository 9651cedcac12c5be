package dev.sluice.store.retention;

import dev.sluice.config.Settings;
import dev.sluice.config.TopicSettings;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.disk.DiskQuota;
import dev.sluice.store.disk.RefusedException;
import dev.sluice.store.disk.StoreFullException;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Database;
import dev.sluice.store.rocks.Keys;

/** Refuses requests for which the store or the topic has no room. It runs on the writer thread. */
public final class AdmissionControl {
    private static final int MAX_TOPICS = 20_000;

    private final Settings settings;
    private final Database database;
    private final DiskQuota quota;
    private final LogCleaner cleaner;

    public AdmissionControl(Settings settings, Database database, DiskQuota quota, LogCleaner cleaner) {
        this.database = database;
        this.settings = settings;
        this.quota = quota;
        this.cleaner = cleaner;
    }

    /** Checks a sender's request. The agent's own changes are not checked, and may use the quota's reserve. */
    public void admit(Commit commit, String topic, long bytes, boolean onlyDeletes) {
        TopicState state = commit.findTopic(topic);
        if (state == null && commit.topicCount() >= MAX_TOPICS) {
            throw new RefusedException("the store already has " + MAX_TOPICS + " topics, which is the limit");
        }
        TopicSettings limits = settings.topic(topic);
        if (bytes > limits.maxBytes()) {
            throw new RefusedException(
                    "the request is larger than the whole topic; send less at once or raise sluice.topic." + topic
                            + ".max-size");
        }
        if (limits.maxBytes() < Long.MAX_VALUE && commit.topicBytes(topic) + bytes > limits.maxBytes()) {
            // Drop-oldest never drops delayed messages, because they are not in the log yet.
            long delayedBytes = state == null ? 0 : state.delayedBytes();
            boolean canDrop = limits.dropOldest() && delayedBytes + bytes <= limits.maxBytes();
            cleaner.requestTopicSpace(topic, canDrop ? 0 : bytes);
            if (!canDrop) {
                throw StoreFullException.ofTopic(topic, limits.maxBytes());
            }
        }
        quota.check(commit.bytes(), bytes, onlyDeletes);
    }

    public void admitMirrorRows(Commit commit, int generation, long bytes) {
        admitRows(commit, generation, bytes, quota.shareBytes());
    }

    public void admitTableRows(Commit commit, String topic, int generation, long bytes) {
        admitRows(commit, generation, bytes, quota.shareBytes() / 2);
    }

    private void admitRows(Commit commit, int generation, long bytes, long keptFree) {
        long left = quota.roomBytes() - commit.bytes() - bytes;
        byte[] rows = new ByteWriter().fixed(generation, Integer.BYTES).toArray();
        if (left < keptFree && left < bytes + database.approximateBytes(ColumnFamily.ROWS, rows, Keys.endOf(rows))) {
            throw StoreFullException.ofOwnWork(quota.fullReason());
        }
    }
}
