package dev.sluice.upstream.check;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.upstream.Finding;
import java.time.Instant;
import java.util.OptionalLong;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClusterCheckTest {
    @ParameterizedTest
    @CsvSource({
        "2027-03-01T12:00:00Z, 2027-03-01T12:00:50Z, OK, within a minute",
        "2027-03-01T14:00:00Z, 2027-03-01T12:00:00Z, FAILED, 120 minutes ahead of the cluster",
        "2027-03-01T11:55:00Z, 2027-03-01T12:00:00Z, FAILED, 5 minutes behind the cluster",
        "2027-03-01T12:00:00Z, , OK, time is not known",
        "1970-01-01T00:03:00Z, , FAILED, has not been set"
    })
    void theClockIsJudgedByTheClustersIfThatIsKnown(
            Instant ours, Instant theirs, Finding.Verdict verdict, String words) {
        Finding finding = ClusterCheck.checkClock(
                theirs == null ? OptionalLong.empty() : OptionalLong.of(theirs.toEpochMilli()), ours.toEpochMilli());
        assertThat(finding.verdict()).isEqualTo(verdict);
        assertThat(finding.detail()).contains(words);
    }
}
