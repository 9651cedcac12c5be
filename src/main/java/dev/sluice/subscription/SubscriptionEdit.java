package dev.sluice.subscription;

import dev.sluice.config.NamePattern;
import dev.sluice.message.internal.text.NameSyntax;
import dev.sluice.store.log.Batch;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.state.SubscriptionStore;
import dev.sluice.store.state.SubscriptionStore.Kind;
import dev.sluice.subscription.SubscriptionException.Reason;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * One job's changes to one subscription. It reads through the commit, so that it sees the earlier jobs, and writes
 * nothing before {@link #save}, so that a refusal leaves nothing behind. Confined to the writer thread.
 */
final class SubscriptionEdit {
    /**
     * State that grows within a block of this size does not ask for room, so that a full store takes the commits that
     * drain it.
     */
    private static final int STATE_BLOCK_BYTES = 256;

    private static final byte[] NO_STATE = {};

    private final Subscriptions service;
    private final Commit commit;
    private final SubscriptionStore records;
    private final String name;
    private final @Nullable SubscriptionRecord stored;
    private final Map<String, @Nullable Cursor> cursors = new HashMap<>();
    private final Map<String, byte[]> states = new HashMap<>();
    private SubscriptionRecord record;
    private int addedCursors;
    private boolean notifies;

    /** @param stored the record that the commit has, or null if the edit creates the subscription */
    SubscriptionEdit(
            Subscriptions service,
            Commit commit,
            String name,
            @Nullable SubscriptionRecord stored,
            SubscriptionRecord record) {
        this.service = service;
        this.commit = commit;
        this.records = SubscriptionStore.of(commit);
        this.name = name;
        this.stored = stored;
        this.record = record;
    }

    SubscriptionRecord record() {
        return record;
    }

    void changeRecord(UnaryOperator<SubscriptionRecord> change) {
        record = change.apply(record);
    }

    @Nullable
    Cursor cursor(String topic) {
        if (cursors.containsKey(topic)) {
            return cursors.get(topic);
        }
        byte[] value = records.get(Kind.PROGRESS, name, checkTopic(topic));
        if (value != null) {
            return Cursor.decode(value);
        }
        TopicState state = record.declares(topic) ? commit.findTopic(topic) : null;
        return state == null ? null : Cursor.atStartOf(state);
    }

    Cursor requireCursor(String topic) {
        Cursor cursor = cursor(topic);
        if (cursor == null) {
            throw SubscriptionException.notFollowed(name, topic);
        }
        return cursor;
    }

    void requireEpoch(long epoch) {
        if (record.epoch() != epoch) {
            throw SubscriptionException.of(Reason.STALE, name, "has been reset meanwhile");
        }
    }

    void requireResettable() {
        Subscription subscription = service.find(name);
        if (subscription != null && !subscription.allowsReset()) {
            throw SubscriptionException.of(Reason.IN_USE, name, "has active consumers; stop them first");
        }
    }

    void follow(String topic, long position) {
        if (cursor(topic) == null || hasLeftAsDeleted(topic)) {
            place(topic, resolve(topic, position));
        }
    }

    /** A pattern still implies a cursor in such a topic, but consumers do not see it. See {@link DeletedTopics}. */
    private boolean hasLeftAsDeleted(String topic) {
        TopicState state = commit.findTopic(topic);
        Subscription subscription = service.find(name);
        return state != null && state.isDeleted() && subscription != null && !subscription.cursors.containsKey(topic);
    }

    void acknowledge(String topic, long position) {
        Cursor cursor = requireCursor(topic);
        long upTo = resolve(topic, position);
        if (upTo > cursor.position()) {
            cursors.put(topic, cursor.acknowledge(upTo));
        }
    }

    void commit(String topic, long position) {
        long target = resolve(topic, Math.min(position, end(topic)));
        Cursor cursor = cursor(topic);
        if (cursor == null || target < cursor.position() || hasLeftAsDeleted(topic)) {
            place(topic, target);
        } else {
            acknowledge(topic, target);
        }
    }

    void rewind(String topic, long position) {
        Cursor cursor = cursor(topic);
        if (cursor != null && position < cursor.next()) {
            place(topic, resolve(topic, position));
        }
    }

    void reset(String topic, long position) {
        place(topic, resolve(topic, position));
        setState(topic, NO_STATE);
        record = record.withNextEpoch();
        notifies = true;
    }

    void unfollow(String topic) {
        if (record.declares(topic)) {
            throw SubscriptionException.of(
                    Reason.INVALID,
                    name,
                    "is declared with topic " + topic + "; change sluice.subscription." + name + ".topics first");
        }
        removeCursor(topic);
    }

    void removeCursor(String topic) {
        if (cursor(topic) != null) {
            setState(topic, NO_STATE);
            cursors.put(topic, null);
            addedCursors--;
        }
    }

    /** Records a loss of messages, after which the consumer reads on at {@code resumeAt} or later. */
    void miss(String topic, long messages, long resumeAt) {
        cursors.put(topic, requireCursor(topic).miss(messages, resumeAt));
        notifies = true;
    }

    /** @param start where the subscription begins in the existing topics that it does not have yet */
    void declare(List<NamePattern> patterns, long start) {
        SubscriptionRecord next = record.withPatterns(patterns);
        Set<String> topics = new HashSet<>();
        service.store().topics().stream()
                .filter(topic -> !topic.isDeleted())
                .forEach(topic -> topics.add(topic.name()));
        patterns.stream().map(NamePattern::toString).filter(NameSyntax::isLegal).forEach(topics::add);
        for (String topic : topics) {
            if (record.declares(topic) && !next.declares(topic) && cursor(topic) != null) {
                // Without its pattern, even a cursor that has never moved needs a record.
                cursors.put(topic, cursor(topic));
            } else if (next.declares(topic)) {
                follow(topic, start);
            }
        }
        record = next;
        notifies = true;
    }

    void setState(String topic, byte[] state) {
        if (state.length > SubscriptionLimits.MAX_STATE_BYTES && !name.startsWith(Subscriptions.SESSION_PREFIX)) {
            throw SubscriptionException.of(
                    Reason.LIMIT, name, "may save at most " + SubscriptionLimits.MAX_STATE_BYTES + " bytes of state");
        }
        byte[] old = states.containsKey(topic) ? states.get(topic) : records.get(Kind.CONSUMER_STATE, name, topic);
        if (!Arrays.equals(state, old == null ? NO_STATE : old)) {
            states.put(topic, state);
            record = record.withStateBytes(
                    record.stateBytes() + blockBytes(state) - (old == null ? 0 : blockBytes(old)));
        }
    }

    private static int blockBytes(byte[] state) {
        return (state.length + STATE_BLOCK_BYTES - 1) / STATE_BLOCK_BYTES * STATE_BLOCK_BYTES;
    }

    private void place(String topic, long position) {
        Cursor old = cursor(topic);
        addedCursors += old == null ? 1 : 0;
        cursors.put(
                topic,
                (old == null ? Cursor.ZERO : old).moveTo(position, commit.now().elapsed()));
    }

    private long resolve(String topic, long position) {
        if (position == Update.LATEST) {
            return end(topic);
        }
        if (position == Update.EARLIEST) {
            TopicState synced = service.store().topic(topic);
            Batch oldest = synced == null ? null : service.store().firstBatchFrom(synced, 0);
            return oldest != null ? oldest.first() : service.store().end(topic);
        }
        if (position < 0 || position > end(topic)) {
            throw SubscriptionException.beyondEnd(topic, position, end(topic));
        }
        return position;
    }

    private long end(String topic) {
        TopicState state = commit.findTopic(topic);
        return state == null ? 0 : state.end();
    }

    private static String checkTopic(String topic) {
        if (!NameSyntax.isLegal(topic)) {
            throw new SubscriptionException(Reason.INVALID, NameSyntax.explain(topic));
        }
        return topic;
    }

    /** Asks for room, writes the changes, and has them published after the sync. */
    void save() {
        SubscriptionLimits.Growth growth = new SubscriptionLimits.Growth(
                stored == null ? 1 : 0,
                Math.max(0, addedCursors),
                Math.max(0, record.stateBytes() - (stored == null ? 0 : stored.stateBytes())));
        if (!growth.equals(SubscriptionLimits.Growth.NONE) && !isExemptFromLimits()) {
            service.index().limitsOf(name).admit(commit, record.owner(), growth);
        }
        if (stored == null) {
            // A repair can bring back the state of an earlier subscription of this name.
            SubscriptionStore.deleteAll(commit, Kind.CONSUMER_STATE, name);
        }
        if (!record.equals(stored)) {
            SubscriptionStore.put(commit, Kind.PROGRESS, name, SubscriptionStore.WHOLE, record.encode());
        }
        cursors.forEach((topic, cursor) ->
                SubscriptionStore.put(commit, Kind.PROGRESS, name, topic, cursor == null ? null : cursor.encode()));
        states.forEach((topic, state) ->
                SubscriptionStore.put(commit, Kind.CONSUMER_STATE, name, topic, state.length == 0 ? null : state));
        commit.afterSync(() -> service.index().publish(name, record, cursors, notifies));
    }

    /**
     * What the configuration declares always fits, and so does the state without which it could not drain. An MQTT
     * session asks for room before it takes on work, so that its progress can always be saved.
     */
    private boolean isExemptFromLimits() {
        if (name.startsWith(Subscriptions.SESSION_PREFIX)) {
            return stored != null;
        }
        boolean isDeclaring = !record.patterns().equals(stored == null ? List.of() : stored.patterns());
        return isDeclaring
                || (record.declared()
                        && addedCursors <= 0
                        && record.stateBytes() <= SubscriptionLimits.MAX_STATE_BYTES);
    }

    /** Deletes the subscription, in place of {@link #save}. */
    void delete() {
        if (record.declared()) {
            throw SubscriptionException.of(
                    Reason.INVALID,
                    name,
                    "is declared; remove sluice.subscription." + name + ".topics first, or reset it");
        }
        requireResettable();
        SubscriptionStore.deleteAll(commit, Kind.PROGRESS, name);
        SubscriptionStore.deleteAll(commit, Kind.CONSUMER_STATE, name);
        commit.afterSync(() -> service.index().remove(name));
    }
}
