package dev.sluice.mqtt.session;

import dev.sluice.mqtt.filter.FilterIndex;
import dev.sluice.mqtt.filter.TopicFilter;
import dev.sluice.mqtt.source.SourceLog;
import dev.sluice.runtime.Registration;
import dev.sluice.subscription.Subscription;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** The session of one client id: its subscriptions, its queue, and its messages in flight. */
public final class ClientSession extends Subscriber {
    /** With more filters than this, the session gets an index of its own. */
    private static final int MAX_UNINDEXED = 16;

    private final String clientId;
    private final @Nullable Subscription stored;
    private final InFlight inFlight;
    private final ChangedRows changedRows;
    private final List<FilterSubscription> subscriptions = new ArrayList<>(0);
    private final List<FilterSubscription> memberships = new ArrayList<>(0);
    private @Nullable FilterIndex<FilterSubscription> index;
    private @Nullable Deque<RetainedScan> scans;

    public @Nullable SessionConnection connection;
    public long expirySeconds;
    /** How many messages the session has missed in all. */
    public long missed;

    public boolean isEnded;

    /** Whether the tables' changes go before the logs in the session's present turn. */
    public boolean isTablesTurn;

    /** While the client is connected, what keeps the {@link #stored} subscription from expiring. */
    public Registration attachment = () -> {};

    /** Whether the stored record is right as long as nothing is queued or in flight. */
    public boolean isSavedAsIdle;

    /** The value of {@code TableFeeds.drains()} when the session last got a row that was read from its table. */
    public long readTablesAt = -1;

    /** The oldest message in flight when the session was last found to be behind, or -1 if it has caught up since. */
    public long awaitedSequence = -1;

    /** The store's elapsed time since which {@link #awaitedSequence} has been the oldest. */
    public long awaitedSince;

    /** @param stored null for a session that ends with its connection */
    public ClientSession(String clientId, @Nullable Subscription stored, SessionMemory sessionMemory) {
        super(sessionMemory);
        this.clientId = clientId;
        this.stored = stored;

        this.inFlight = new InFlight(memory());
        this.changedRows = new ChangedRows(memory());
    }

    public String clientId() {
        return clientId;
    }

    public @Nullable Subscription stored() {
        return stored;
    }

    public InFlight inFlight() {
        return inFlight;
    }

    public ChangedRows changedRows() {
        return changedRows;
    }

    @Override
    public boolean isOnline() {
        return connection != null && connection.isStarted();
    }

    @Override
    public boolean isDurable() {
        return stored != null;
    }

    /** Returns the subscriptions that are not shared. */
    public List<FilterSubscription> subscriptions() {
        return subscriptions;
    }

    /** Returns the shared subscriptions. */
    public List<FilterSubscription> memberships() {
        return memberships;
    }

    public @Nullable FilterSubscription find(@Nullable String groupName, TopicFilter filter) {
        if (groupName == null && index != null) {
            return index.get(filter);
        }
        for (FilterSubscription subscription : groupName == null ? subscriptions : memberships) {
            SharedGroup group = subscription.group();
            if (subscription.filter().equals(filter)
                    && (group == null || group.name().equals(groupName))) {
                return subscription;
            }
        }
        return null;
    }

    void add(FilterSubscription subscription) {
        memory().add(subscription.heapBytes());
        if (subscription.group() != null) {
            memberships.add(subscription);
            return;
        }
        subscriptions.add(subscription);
        if (index != null) {
            index.add(subscription.filter(), subscription);
        } else if (subscriptions.size() > MAX_UNINDEXED) {
            FilterIndex<FilterSubscription> all = new FilterIndex<>();
            subscriptions.forEach(each -> all.add(each.filter(), each));
            index = all;
        }
    }

    void remove(FilterSubscription subscription) {
        memory().add(-subscription.heapBytes());
        List<FilterSubscription> list = subscription.group() == null ? subscriptions : memberships;
        list.remove(list.lastIndexOf(subscription));
        if (subscription.group() == null && index != null) {
            index.remove(subscription.filter());
        }
        cancelScans(subscription);
    }

    /** Visits the subscriptions that match the topic, other than the shared ones. */
    public void match(byte[] topic, int offset, int length, Consumer<FilterSubscription> visitor) {
        if (index != null) {
            index.match(topic, offset, length, visitor);
            return;
        }
        for (int i = 0; i < subscriptions.size(); i++) {
            if (subscriptions.get(i).filter().matches(topic, offset, length)) {
                visitor.accept(subscriptions.get(i));
            }
        }
    }

    Collection<RetainedScan> scans() {
        return scans == null ? List.of() : scans;
    }

    public void addScan(RetainedScan scan) {
        if (scans == null) {
            scans = new ArrayDeque<>(2);
        }
        scans.add(scan);
    }

    public @Nullable RetainedScan firstScan() {
        return scans == null ? null : scans.peek();
    }

    public void finishScan() {
        if (scans != null && scans.poll() != null && scans.isEmpty()) {
            scans = null;
        }
    }

    public void cancelScans(FilterSubscription of) {
        if (scans != null && scans.removeIf(scan -> scan.subscription.equals(of)) && scans.isEmpty()) {
            scans = null;
        }
    }

    /** What is published after a SUBSCRIBE follows its retained messages, so that no value is followed by an older. */
    @Override
    public long deliverableEnd(SourceLog log) {
        RetainedScan scan = firstScan();
        return scan == null ? log.dispatched() : Math.min(log.dispatched(), scan.queuedBefore.getOrDefault(log, 0L));
    }

    @Override
    public void addNeededPositions(Map<SourceLog, Long> needed) {
        super.addNeededPositions(needed);
        for (long sequence = inFlight.first(); sequence < inFlight.end(); sequence++) {
            if (inFlight.origin(sequence) instanceof Origin.Log origin) {
                needed.merge(origin.log(), inFlight.position(sequence), Math::min);
            }
        }
        memberships.forEach(member -> Objects.requireNonNull(member.group()).addNeededPositions(needed));
    }

    /** Returns an upper bound on the logs' messages that the client has not confirmed, without the shared ones. */
    public long maxUndelivered() {
        long queued = cursors().stream()
                .mapToLong(cursor -> Math.max(0, cursor.log().dispatched() - cursor.next))
                .sum();
        return queued
                + LongStream.range(inFlight.first(), inFlight.end())
                        .filter(sequence -> inFlight.origin(sequence) instanceof Origin.Log log && log.group() == null)
                        .count();
    }

    @Override
    public void discardQueue() {
        super.discardQueue();
        while (!inFlight.isEmpty()) {
            inFlight.remove(inFlight.first());
        }
        inFlight.trim();
        List.copyOf(changedRows.topics()).forEach(changedRows::remove);
    }

    @Override
    public void truncate(SourceLog log) {
        super.truncate(log);
        inFlight.truncate(log);
        subscriptions.forEach(subscription -> subscription.truncate(log));
        memberships.forEach(member -> Objects.requireNonNull(member.group()).truncate(log));
    }

    /** Returns whether anything is under way other than what {@link #addNeededPositions} reports. */
    public boolean hasRowsToSend() {
        return !inFlight.isEmpty()
                || scans != null
                || !changedRows.topics().isEmpty()
                || !changedRows.deletes().isEmpty();
    }
}
