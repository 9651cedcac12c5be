package dev.sluice.upstream.pulsar.mirror;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.upstream.pulsar.client.Position;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CompactionHorizonTest {
    private static final int LEDGERS = 40;
    private static final int ENTRIES_PER_LEDGER = 1_000;
    private static final int LEDGER_ID_STEP = 37;
    private static final int ENTRIES = LEDGERS * ENTRIES_PER_LEDGER;

    private final NavigableSet<Position> log = IntStream.range(0, ENTRIES)
            .mapToObj(CompactionHorizonTest::at)
            .collect(Collectors.toCollection(TreeSet::new));
    private int samples;

    @ParameterizedTest
    @ValueSource(ints = {0, 5, 100, 999, 1_500, 9_000})
    void theBoundIsNeverPastTheHorizonAndNotFarBeforeIt(int uncompacted) throws Exception {
        Position horizon = at(ENTRIES - 1 - uncompacted);

        Position bound = find(position -> position.isAfter(horizon) || position.equals(horizon));

        assertThat(bound).isLessThanOrEqualTo(horizon);
        assertThat(log.tailSet(bound).size()).isLessThanOrEqualTo(4 * uncompacted + 20);
    }

    @Test
    void aViewThatEqualsTheLogProvesNothingAndTakesFewSamples() throws Exception {
        assertThat(find(position -> true)).isNull();
        assertThat(samples).isBetween(1, 10);
    }

    @Test
    void anEntryThatDoesNotArriveProvesNothing() throws Exception {
        assertThat(find(position -> false)).isNull();
    }

    private Position find(Predicate<Position> isInView) throws Exception {
        return CompactionHorizon.findLowerBound(log.first().ledger(), log.last(), from -> {
            samples++;
            return new CompactionHorizon.Samples(first(from, position -> true), first(from, isInView));
        });
    }

    private CompactionHorizon.Sample first(Position from, Predicate<Position> filter) {
        return log.tailSet(from).stream()
                .filter(filter)
                .findFirst()
                .map(position -> new CompactionHorizon.Sample(position, 0))
                .orElse(null);
    }

    private static Position at(int index) {
        return new Position((long) LEDGER_ID_STEP * (index / ENTRIES_PER_LEDGER), index % ENTRIES_PER_LEDGER);
    }
}
