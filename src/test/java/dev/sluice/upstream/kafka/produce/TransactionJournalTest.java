package dev.sluice.upstream.kafka.produce;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class TransactionJournalTest {
    private static final long STAMP = 7;

    @Test
    void whatWasCommittedIsRememberedUntilARepairMayHaveGivenItsPositionsAway() {
        TransactionJournal journal = journal(null, STAMP);
        TransactionJournal.TransactionalId id = journal.allocateId();
        journal.register(id);
        journal.prepareCommit(id, journal.nextTransactionNumber(), Map.of("settled", 10L));
        journal.confirmCommit(id);
        journal.prepareCommit(id, journal.nextTransactionNumber(), Map.of("in-doubt", 20L));

        TransactionJournal restarted = journal(journal.encode(), STAMP);
        assertThat(restarted.committedBefore("settled")).isEqualTo(10);
        assertThat(Stream.of("settled", "in-doubt"))
                .filteredOn(topic -> restarted.isInDoubt(restarted.abandoned().get(0), topic))
                .containsExactly("in-doubt");

        TransactionJournal repaired = journal(journal.encode(), STAMP + 1);
        assertThat(repaired.committedBefore("settled")).isZero();
        assertThat(repaired.isInDoubt(repaired.abandoned().get(0))).isFalse();
    }

    private static TransactionJournal journal(byte[] state, long repairStamp) {
        return new TransactionJournal(state, "sluice-edge-0-", repairStamp, topic -> 0);
    }
}
