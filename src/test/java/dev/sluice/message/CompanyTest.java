package dev.sluice.message;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class CompanyTest {
    private final Company company = new Company();

    @Test
    void thoseWhoSharedASyncAreAwaitedForHalfItsTime() {
        company.served(30, 64, 5_000);

        assertThat(company.missing(34)).isEqualTo(30);
        assertThat(company.missing(70)).isZero();
        assertThat(company.patienceNanos()).isEqualTo(2_500);
    }

    @Test
    void aLoneSenderIsNeverAwaited() {
        company.served(64, 64, 5_000);
        company.served(1, 2, 5_000);

        assertThat(company.missing(1)).isZero();
    }

    @Test
    void aSplitBurstIsAwaitedWholeOnceAndThenForgotten() {
        company.served(30, 100, 5_000);
        company.served(70, 70, 5_000);
        assertThat(company.missing(0)).isEqualTo(100);

        company.served(70, 70, 5_000);
        assertThat(company.missing(0)).isEqualTo(70);
    }

    @Test
    void givingUpEndsTheWait() {
        company.served(64, 64, 5_000);
        company.giveUp();

        assertThat(company.missing(1)).isZero();
    }
}
