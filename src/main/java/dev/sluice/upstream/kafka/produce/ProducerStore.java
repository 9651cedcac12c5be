package dev.sluice.upstream.kafka.produce;

import dev.sluice.runtime.MemoryBudget;
import dev.sluice.store.log.StoreClock;
import java.util.NavigableMap;
import java.util.function.Consumer;

/** What the producer's decisions need of the store. A callback runs later, on the producer's thread. */
interface ProducerStore {
    StoreClock.Reading now();

    MemoryBudget memory();

    /** Returns the lane's synced cursor. */
    long cursor(String localTopic);

    /** Marks messages as dead letters, and tells {@code done} whether that was synced. */
    void markDeadLetters(String localTopic, NavigableMap<Long, String> reasons, Consumer<Boolean> done);

    /** Saves the state of the transactions, and tells {@code done} whether that was synced. */
    void saveJournal(byte[] state, Consumer<Boolean> done);
}
