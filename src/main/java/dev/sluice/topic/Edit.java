package dev.sluice.topic;

import dev.sluice.store.Store;
import dev.sluice.store.disk.RefusedException;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.LogFollower;
import dev.sluice.store.log.TopicEdits;
import dev.sluice.store.log.TopicState;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;

/**
 * A change to a topic's log whose messages have been counted, and that only needs to be committed.
 *
 * @param expected what the change would do to the topic as it was counted
 * @param change makes the change, and returns what it has done
 */
record Edit(Outcome expected, Function<Commit, Outcome> change) {
    /** A count is outdated only by a trim that was under way when it began, or by a repair. */
    private static final int MAX_ATTEMPTS = 10;

    /** Counts an edit, and commits it unless this is a dry run. It blocks. */
    static Outcome run(Store store, String name, boolean dryRun, Function<TopicState, Edit> count) {
        LogFollower hold = store.follow(name, 0);
        try (hold) {
            for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
                long repairs = store.repairCount();
                TopicState topic = Objects.requireNonNull(store.topic(name));
                Edit edit = count.apply(topic);
                if (dryRun) {
                    return edit.expected;
                }
                Optional<Outcome> outcome = store.commit(
                                commit -> store.repairCount() == repairs && TopicEdits.isUnchanged(commit, topic)
                                        ? Optional.of(edit.change.apply(commit))
                                        : Optional.<Outcome>empty())
                        .join();
                if (outcome.isPresent()) {
                    return outcome.get();
                }
            }
        }
        throw new RefusedException("topic " + name + " kept changing while its messages were counted; try again");
    }
}
