package dev.sluice.subscription;

import dev.sluice.store.log.Commit;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.store.log.range.PositionSet;
import dev.sluice.store.log.range.Removal;

/** Counts the messages that leave a log before a subscription has acknowledged them. */
final class MissedMessages {
    private MissedMessages() {}

    /**
     * Runs within the job that removes the messages. Ordinary trimming stays below all cursors, and costs one
     * comparison.
     */
    static void onRemoval(Subscriptions service, Commit commit, Removal removal) {
        TopicHolds holds = service.index().topic(removal.topic());
        long end = endOf(removal.positions());
        if (holds == null || holds.lowest() >= end) {
            return;
        }
        for (Subscription subscription : holds.subscriptions) {
            Cursor synced = subscription.cursor(holds.topic);
            if (synced != null && synced.next() < end) {
                count(service, commit, subscription, removal);
            }
        }
        if (removal.positions().ranges().stream().anyMatch(range -> range.from() > holds.lowest())) {
            CountedHoles.add(commit, holds, removal.positions());
        }
    }

    /** Counts the removed messages that are ahead of the subscription, and moves it past those that are next. */
    static void count(Subscriptions service, Commit commit, Subscription subscription, Removal removal) {
        SubscriptionEdit edit = service.editIfExists(commit, subscription);
        Cursor cursor = edit == null ? null : edit.cursor(removal.topic());
        if (edit == null || cursor == null) {
            return;
        }
        long messages = removal.countFrom(cursor.next());
        if (messages > 0) {
            long resumeAt = removal.positions().ranges().stream()
                    .filter(range -> range.contains(cursor.next()))
                    .mapToLong(PositionRange::to)
                    .findFirst()
                    .orElse(cursor.next());
            edit.miss(removal.topic(), messages, resumeAt);
            edit.save();
        }
    }

    private static long endOf(PositionSet positions) {
        return positions.ranges().get(positions.ranges().size() - 1).to();
    }
}
