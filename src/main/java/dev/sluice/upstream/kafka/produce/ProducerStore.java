package dev.sluice.upstream.kafka.produce;

import dev.sluice.runtime.MemoryBudget;
import dev.sluice.store.log.StoreClock;
import dev.sluice.store.log.range.PositionRange;
import java.util.NavigableMap;
import java.util.function.Consumer;

/** What the producer's decisions need of the store. A callback runs later, on the producer's thread. */
interface ProducerStore {
    StoreClock.Reading now();

    MemoryBudget memory();

    /** Returns false if the lane will send nothing in the range again, because it has passed it or it was purged. */
    boolean mayBePending(String localTopic, PositionRange range);

    /** Marks messages as dead letters, and tells {@code done} whether that was synced. */
    void markDeadLetters(String localTopic, NavigableMap<Long, String> reasons, Consumer<Boolean> done);

    /** Saves the state of the transactions, and tells {@code done} whether that was synced. */
    void saveJournal(byte[] state, Consumer<Boolean> done);
}
