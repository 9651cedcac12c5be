package dev.sluice.mqtt.delivery;

import dev.sluice.mqtt.client.Outputs;
import dev.sluice.mqtt.session.FilterSubscription;
import dev.sluice.mqtt.session.Subscriber;
import dev.sluice.mqtt.session.SubscriberIndex;
import dev.sluice.mqtt.source.LogPage;
import dev.sluice.mqtt.source.PageCache;
import dev.sluice.mqtt.source.SourceLog;
import dev.sluice.mqtt.source.SourceLogs;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;

/**
 * Matches each new page against all filters, once. A subscriber that is up to date gets its messages at once. Any other
 * gets a cursor, unless it has one. The cost does not depend on the sessions whose filters do not match.
 */
final class FanOut {
    private final SourceLogs logs;
    private final PageCache pages;
    private final SubscriberIndex index;
    private final LogDelivery delivery;
    private final Outputs outputs;
    private final WorkQueue work;
    private final Checkpointer checkpointer;
    private final LossReporter losses;

    private final List<SubscriberIndex.Subscribers> matched = new ArrayList<>();
    private final Consumer<SubscriberIndex.Subscribers> onMatch = this::onMatch;
    private int messageIndex;
    private boolean messageHasQos;

    FanOut(
            SourceLogs logs,
            PageCache pages,
            SubscriberIndex index,
            LogDelivery delivery,
            Outputs outputs,
            WorkQueue work,
            Checkpointer checkpointer,
            LossReporter losses) {
        this.logs = logs;
        this.pages = pages;
        this.index = index;
        this.delivery = delivery;
        this.outputs = outputs;
        this.work = work;
        this.checkpointer = checkpointer;
        this.losses = losses;
    }

    /** Dispatches the next page of a log that has one. While nobody subscribes, nothing is read. */
    void step(SourceLog log) {
        checkpointer.onProgress(log);
        long from = log.dispatched();
        LogPage page = index.isEmpty() ? null : pages.get(log, from);
        if (page == null || page.first() >= log.end() || log.ignores(page)) {
            logs.advance(log, page == null ? log.end() : Math.min(page.end(), log.end()));
            return;
        }
        Map<Subscriber, BitSet> candidates = match(page, page.indexOf(from));
        // All cursors exist before the first send, so that a failure in one loses nothing for the others.
        candidates.entrySet().removeIf(entry -> !enqueue(entry.getKey(), page, entry.getValue()));
        logs.advance(log, page.end());
        candidates.forEach((subscriber, indexes) -> {
            if (subscriber.isOnline() && !deliverAtOnce(subscriber, page, indexes)) {
                work.add(subscriber);
            }
        });
    }

    private boolean enqueue(Subscriber subscriber, LogPage page, BitSet indexes) {
        if (!subscriber.hasRoomForCursor()) {
            losses.report(subscriber, indexes.cardinality());
            return false;
        }
        subscriber.addCursor(page.log(), page.first() + indexes.nextSetBit(0));
        checkpointer.markChanged(subscriber);
        return true;
    }

    /** Returns the subscribers that have no cursor in the page's log, and need one, with their messages. */
    private Map<Subscriber, BitSet> match(LogPage page, int first) {
        for (messageIndex = first; messageIndex < page.count(); messageIndex++) {
            if (page.isVisible(messageIndex)) {
                messageHasQos = page.qos(messageIndex) > 0;
                index.match(page.array(), page.topicOffset(messageIndex), page.topicLength(messageIndex), onMatch);
            }
        }
        Map<Subscriber, BitSet> candidates = new LinkedHashMap<>();
        for (SubscriberIndex.Subscribers subscribers : matched) {
            BitSet indexes = Objects.requireNonNull(subscribers.matches);
            for (FilterSubscription subscription : subscribers.all()) {
                Subscriber subscriber = subscription.subscriber();
                if (subscriber.cursor(page.log()) == null
                        && (subscriber.isOnline() || (subscribers.hasQos && subscription.qos() > 0))) {
                    candidates.merge(subscriber, indexes, FanOut::union);
                }
            }
            subscribers.matches = null;
            subscribers.hasQos = false;
        }
        matched.clear();
        return candidates;
    }

    private void onMatch(SubscriberIndex.Subscribers subscribers) {
        if (subscribers.matches == null) {
            subscribers.matches = new BitSet();
            matched.add(subscribers);
        }
        subscribers.matches.set(messageIndex);
        subscribers.hasQos |= messageHasQos;
    }

    /** The sets may be shared with other subscribers, so neither is changed. */
    private static BitSet union(BitSet some, BitSet others) {
        BitSet all = (BitSet) some.clone();
        all.or(others);
        return all;
    }

    /** Returns whether nothing is left to do. A subscriber that is behind in another log must get that first. */
    private boolean deliverAtOnce(Subscriber subscriber, LogPage page, BitSet indexes) {
        if (subscriber.cursors().size() > 1 || !LogDelivery.mayRead(subscriber, page.log())) {
            return false;
        }
        delivery.deliver(subscriber, Objects.requireNonNull(subscriber.cursor(page.log())), page, indexes);
        outputs.flush();
        return subscriber.cursors().isEmpty();
    }
}
