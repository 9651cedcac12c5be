package dev.sluice.table;

import dev.sluice.config.TableSettings;
import dev.sluice.store.Store;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.table.Freshness.Activity;
import dev.sluice.table.Freshness.State;
import dev.sluice.table.catalog.TableMetadata;
import dev.sluice.table.catalog.TableMetadata.MirrorProgress;
import dev.sluice.table.decode.Schemas;
import dev.sluice.table.decode.TableDecoder;
import dev.sluice.table.rows.RowSaver;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** The state of a local table, which adds its position in the topic's log. Thread-safe. */
final class LocalTableState extends TableState {
    private static final Logger LOG = Logger.getLogger(LocalTableState.class);

    // See TableMetadata for these.
    private volatile long position;
    private long missedMessages;

    /** The table is behind until it has reached this position. */
    private long behindUntil;

    LocalTableState(
            Store store,
            TableSettings settings,
            TableMetadata metadata,
            WatchMemory watchMemory,
            RowSaver saver,
            Schemas schemas) {
        super(store, settings, metadata, true, watchMemory, saver, schemas);
        // A log that has lost its end to damage assigns those positions again.
        this.position = Math.min(metadata.position(), store.end(settings.topic()));
        this.missedMessages = metadata.missedMessages();
    }

    @Override
    synchronized Progress progress() {
        return new Progress(position, missedMessages, MirrorProgress.NONE, TableMetadata.Rebuild.NONE);
    }

    /** Returns the position of the first message of the local topic that the rows do not reflect. */
    long position() {
        return position;
    }

    boolean isBuilt() {
        return built;
    }

    synchronized boolean savingFreesRoom() {
        TableDecoder decoder = decoder();
        return rows().savingFreesRoom()
                && (decoder == null || !decoder.waiting().hasUnsavedMessages());
    }

    synchronized void applyLog(LogStep step) {
        apply(step.rows);
        if (built && step.missedMessages > 0 && hasPurgedBefore(step.end)) {
            staleReason = "messages were purged before it had saved their rows; to start anew, drop the table";
        }
        missedMessages += step.missedMessages;
        position = step.end;
    }

    private boolean hasPurgedBefore(long end) {
        TopicState topic = Objects.requireNonNull(store.topic(settings().topic()));
        return topic.discardedPositions().countIn(new PositionRange(position, end)) > 0;
    }

    /** Moves a local table past messages that it has no room for, which makes it stale. */
    synchronized void skipLog(long end) {
        if (end > position) {
            LOG.errorf(
                    "Table %s skips %d messages, since the store has no room for their rows",
                    settings().name(), end - position);
            staleReason = "it has skipped messages for which the store had no room; to start anew, drop the table";
            missedMessages += end - position;
            position = end;
        }
    }

    /** Reports that a local table is able to advance. Its first load ends when it is at the end of the log. */
    synchronized void reportProgress(boolean atEnd) {
        if (!built && atEnd && missedMessages > 0) {
            LOG.warnf(
                    "Table %s lacks %d messages of topic %s, which were trimmed before it saw them",
                    settings().name(), missedMessages, settings().topic());
        }
        built |= atEnd;
        report(built && (atEnd || position >= behindUntil) ? freshnessAtEnd() : lagging(null));
    }

    /** Reports that a local table lacks messages before {@code end}. The cause is null if the table is only slow. */
    synchronized Freshness reportLag(long end, @Nullable String cause) {
        Freshness lagging = lagging(
                cause != null
                        ? cause
                        : freshness().isFollowing() ? null : freshness().error());
        if (position < end) {
            behindUntil = end;
            report(lagging);
        }
        return lagging;
    }

    private Freshness lagging(@Nullable String cause) {
        return built
                ? new Freshness(State.BEHIND, 0, cause == null ? Activity.CATCHING_UP : null, cause)
                : new Freshness(State.LOADING, 0, null, cause);
    }

    /** Records that the log will no longer be held for this table, which must load again if it is ever reopened. */
    synchronized CompletableFuture<TableMetadata> retire() {
        built = false;
        CompletableFuture<TableMetadata> finalSave = save();
        close("the table was removed");
        return finalSave;
    }
}
