package dev.sluice.upstream.kafka.produce;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HexFormat;
import org.junit.jupiter.api.Test;

/** The connector state of exactly-once delivery, as version 0.1.0 wrote it. Every later version must read it. */
class ReleasedJournalTest {
    /** Transaction 1 has committed 1,000 messages of one topic. Transaction 2 is in doubt, with 2,000 of another. */
    private static final byte[] STATE = HexFormat.of()
            .parseHex("00000000000000000107736574746c6564e807011e736c756963652d656467652d"
                    + "336431663664306638663363663163312d30020108696e2d646f756274d00f");

    @Test
    void aTransactionThatWasLeftInDoubtCanBeResolved() {
        TransactionJournal journal = new TransactionJournal(STATE, "sluice-edge-new-", 0, topic -> 0);
        TransactionJournal.TransactionalId id = journal.abandoned().get(0);
        assertThat(id.name).isEqualTo("sluice-edge-3d1f6d0f8f3cf1c1-0");
        assertThat(journal.committedBefore("settled")).isEqualTo(1_000);
        assertThat(journal.isInDoubt(id, "in-doubt")).isTrue();

        journal.resolve(id, 2);
        assertThat(journal.committedBefore("in-doubt")).isEqualTo(2_000);
    }
}
