package dev.sluice.store.repair;

import dev.sluice.store.rocks.ColumnFamily;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import org.jspecify.annotations.Nullable;

/**
 * Merges sorted files by sequence number. A file is read only from when the merge reaches its first key, so the memory
 * depends on how many files overlap, and not on how many there are.
 */
final class MutationMerger {
    /** A file's next mutation. Until the file is opened, that has no value and there is no iterator. */
    private record Input(
            Iterable<Mutation> file,
            Mutation head,
            @Nullable Iterator<Mutation> rest) {}

    private final PriorityQueue<Input> inputs =
            new PriorityQueue<>(Comparator.comparing(Input::head, Mutation.BY_KEY_NEWEST_FIRST));
    private final List<Mutation> deletedRanges;
    private final Map<ColumnFamily, Long> lastSequences = new EnumMap<>(ColumnFamily.class);
    private @Nullable Mutation previous;

    MutationMerger(List<? extends Iterable<Mutation>> files, List<Mutation> deletedRanges) {
        this.deletedRanges = deletedRanges;
        for (Iterable<Mutation> file : files) {
            Iterator<Mutation> mutations = file.iterator();
            if (mutations.hasNext()) {
                inputs.add(new Input(file, mutations.next().withoutValue(), null));
            }
        }
        deletedRanges.forEach(this::recordSequence);
    }

    /** Returns the newest mutation of the next key that has not been deleted, or null at the end. */
    @Nullable
    Mutation nextLive() {
        while (!inputs.isEmpty()) {
            Input input = inputs.remove();
            Mutation mutation = input.head;
            if (input.rest == null) {
                advance(input.file, input.file.iterator());
                continue;
            }
            recordSequence(mutation);
            advance(input.file, input.rest);
            boolean isNewest = previous == null || !previous.hasKeyOf(mutation);
            previous = mutation;
            if (isNewest
                    && mutation.kind() != Mutation.Kind.DELETE
                    && deletedRanges.stream().noneMatch(range -> range.covers(mutation))) {
                return mutation;
            }
        }
        return null;
    }

    /** Returns the highest sequence number that the merge has seen in the family. */
    long lastSequence(ColumnFamily family) {
        return lastSequences.getOrDefault(family, 0L);
    }

    private void recordSequence(Mutation mutation) {
        lastSequences.merge(mutation.family(), mutation.sequence(), Math::max);
    }

    private void advance(Iterable<Mutation> file, Iterator<Mutation> mutations) {
        if (mutations.hasNext()) {
            inputs.add(new Input(file, mutations.next(), mutations));
        }
    }
}
