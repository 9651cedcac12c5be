package dev.sluice.store.repair;

import dev.sluice.store.rocks.ColumnFamily;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Merges .sst files by sequence number. A file is read only from when the merge reaches its first key, so the memory
 * depends on how many files overlap, and not on how many there are.
 */
final class SstMerger {
    /** A file's next mutation. Until the file is opened, that has no value and there is no iterator. */
    private record Input(
            SstReader file, Mutation head, @Nullable Iterator<Mutation> rest) {}

    private final PriorityQueue<Input> inputs =
            new PriorityQueue<>(Comparator.comparing(Input::head, Mutation.BY_KEY_NEWEST_FIRST));
    private final List<Mutation> deletedRanges = new ArrayList<>();
    private final Map<ColumnFamily, Long> lastSequences = new EnumMap<>(ColumnFamily.class);

    SstMerger(List<SstReader> files) {
        for (SstReader file : files) {
            deletedRanges.addAll(file.deletedRanges);
            Iterator<Mutation> mutations = file.mutations();
            if (mutations.hasNext()) {
                inputs.add(new Input(file, mutations.next().withoutValue(), null));
            }
        }
        deletedRanges.forEach(this::recordSequence);
    }

    /** Visits the newest mutation of each key, if that is a put and no later range delete covers it. */
    void forEachLive(Consumer<Mutation> visitor) {
        for (Mutation previous = null; !inputs.isEmpty(); ) {
            Input input = inputs.remove();
            Mutation mutation = input.head;
            if (input.rest == null) {
                advance(input.file, input.file.mutations());
                continue;
            }
            recordSequence(mutation);
            if ((previous == null || !previous.hasKeyOf(mutation))
                    && mutation.kind() == Mutation.Kind.PUT
                    && deletedRanges.stream().noneMatch(range -> range.covers(mutation))) {
                visitor.accept(mutation);
            }
            previous = mutation;
            advance(input.file, input.rest);
        }
    }

    /** Returns the highest sequence number that the merge has seen in the family. */
    long lastSequence(ColumnFamily family) {
        return lastSequences.getOrDefault(family, 0L);
    }

    private void recordSequence(Mutation mutation) {
        lastSequences.merge(mutation.family(), mutation.sequence(), Math::max);
    }

    private void advance(SstReader file, Iterator<Mutation> mutations) {
        if (mutations.hasNext()) {
            inputs.add(new Input(file, mutations.next(), mutations));
        }
    }
}
