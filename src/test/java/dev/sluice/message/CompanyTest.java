package dev.sluice.message;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class CompanyTest {
    private final Company company = new Company();

    @Test
    void thoseWhoSharedASyncAreAwaitedForHalfItsTime() {
        company.served(30, 64, 0, 5_000);

        assertThat(company.isComplete(63)).isFalse();
        assertThat(company.isComplete(64)).isTrue();
        assertThat(company.patienceNanos(6_000)).isEqualTo(2_500);
    }

    @Test
    void afterABatchOfOneNobodyIsAwaited() {
        company.served(64, 64, 0, 5_000);
        company.served(1, 2, 0, 5_000);

        assertThat(company.isComplete(1)).isTrue();
    }

    @Test
    void aSplitBurstIsAwaitedWholeOnceAndThenForgotten() {
        company.served(30, 100, 0, 5_000);
        company.served(70, 70, 0, 5_000);
        assertThat(company.isComplete(99)).isFalse();

        company.served(70, 70, 0, 5_000);
        assertThat(company.isComplete(70)).isTrue();
    }

    @Test
    void aStalledSyncCausesNoLongWaitAndNoneMuchLater() {
        long stall = 4_000_000_000L;
        company.served(2, 2, 0, stall);

        assertThat(company.patienceNanos(stall)).isEqualTo(10_000_000);
        assertThat(company.patienceNanos(2 * stall)).isZero();
    }

    @Test
    void oneSlowSyncAmongQuickOnesLengthensNoWait() {
        company.served(2, 2, 0, 400);
        company.served(6, 6, 1_000, 7_000);

        assertThat(company.patienceNanos(7_000)).isEqualTo(200);
    }

    @Test
    void givingUpEndsTheWait() {
        company.served(64, 64, 0, 5_000);
        company.giveUp();

        assertThat(company.isComplete(1)).isTrue();
    }
}
