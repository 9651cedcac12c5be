package dev.sluice.forward;

import dev.sluice.store.Counter;
import dev.sluice.store.Store;
import dev.sluice.store.TopicState;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** The dead letters of one lane, from one position to before another. */
public record LetterRange(String cluster, TopicState topic, long from, long to) {
    /** The lanes that have dead letters now. Later ones are not included, so a replay that fails again still ends. */
    public static List<LetterRange> select(
            Store store, Optional<String> cluster, Optional<String> topic, Optional<Long> position) {
        return store.topics().stream()
                .filter(state -> topic.orElse(state.name()).equals(state.name()))
                .sorted(Comparator.comparing(TopicState::name))
                .flatMap(state -> state.lanes().entrySet().stream()
                        .filter(lane -> cluster.orElse(lane.getKey()).equals(lane.getKey()))
                        .filter(lane -> lane.getValue().count(Counter.DEAD_LETTERS) > 0)
                        .map(lane -> new LetterRange(
                                lane.getKey(),
                                state,
                                position.orElse(0L),
                                position.map(one -> one + 1)
                                        .orElse(lane.getValue().cursor()))))
                .toList();
    }

    /** Replays or drops them, a bounded commit at a time, and gives their number. */
    public static CompletableFuture<Long> remove(Store store, List<LetterRange> ranges, boolean replay) {
        CompletableFuture<Long> removed = CompletableFuture.completedFuture(0L);
        for (LetterRange range : ranges) {
            removed = removed.thenCompose(count -> range.remove(store, replay, count));
        }
        return removed;
    }

    private CompletableFuture<Long> remove(Store store, boolean replay, long soFar) {
        return store.commit(commit -> store.deadLetters().remove(commit, cluster, topic.name(), from, to, replay))
                .thenCompose(positions -> positions.isEmpty()
                        ? CompletableFuture.completedFuture(soFar)
                        : after(positions.get(positions.size() - 1)).remove(store, replay, soFar + positions.size()));
    }

    public LetterRange after(long position) {
        return new LetterRange(cluster, topic, position + 1, to);
    }
}
