package dev.sluice.message.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Message;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TimesTest {
    private static final long SECONDS = 1_801_382_400;

    @ParameterizedTest
    @CsvSource({"1500ms,1500", "10s,10000", "1.5 h,5400000", "PT1H,3600000", "P2D,172800000"})
    void durationsAreReadAsPeopleWriteThem(String text, long millis) {
        assertThat(Times.parseDuration("field", text)).isEqualTo(millis);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "1801382400000",
                "1801382400000.25",
                "1.8013824e+12",
                "2027-01-31T08:00:00Z",
                "2027-01-31t08:00:00.000123z",
                "2027-01-31 08:00:00 UTC",
                "2027-01-31T09:00+01:00",
                "2027-01-31T09:00:00+0100",
                "2027-01-31 09:00:00+01",
                "2027-01-31 09:00:00 +0100",
                "2027-01-31T02:30:00,000-0530",
                // A query string turns a plus sign into a space.
                "2027-01-31 09:00:00 01:00",
                "2027-01-31T09:00:00 0100",
                "2027-01-31 09:00:00  0100"
            })
    void timesAreReadAsPeopleWriteThem(String text) {
        assertThat(Times.parseInstant("field", text)).isEqualTo(SECONDS * 1_000);
    }

    @ParameterizedTest
    @CsvSource({
        "1801382400,looks like epoch seconds",
        "1801382400.123456,looks like epoch seconds",
        "1801382400000000,looks like epoch microseconds",
        "1801382400000000000,looks like epoch nanoseconds",
        "9999999999999999999,is not a time",
        "1e99,is not a time",
        "2027-01-31 08:00,is not a time",
        "2027-01-31T08:00:00,is not a time",
        "2027-02-30T08:00:00Z,is not a time",
        "2027-01-31T08:00:00+2500,is not a time"
    })
    void aWrongTimeIsRefusedWithItsCause(String text, String cause) {
        assertThatThrownBy(() -> Times.parseInstant("field", text))
                .isInstanceOf(InvalidMessageException.class)
                .hasMessageStartingWith("field: ")
                .hasMessageContaining(cause);
    }

    @Test
    void theLibraryRefusesSeconds() {
        assertThatThrownBy(() -> Message.builder().deliverAt(SECONDS))
                .hasMessageContainingAll("deliverAt", "epoch seconds");
        assertThatThrownBy(() -> Message.builder().eventTime(SECONDS))
                .hasMessageContainingAll("eventTime", "epoch seconds");
    }

    @Test
    void aStoredMessageIsReadWhateverItsTimesAre() {
        ByteWriter stored = new ByteWriter();
        MessageCodec.write(
                new RawMessageBuilder().eventTime(SECONDS).deliverAt(SECONDS).build(), stored);

        Message read = MessageCodec.read(new ByteReader(stored.array(), 0, stored.size()), 1, 0, 0);

        assertThat(List.of(read.getEventTime(), read.getDeliverAt())).containsOnly(SECONDS);
    }
}
