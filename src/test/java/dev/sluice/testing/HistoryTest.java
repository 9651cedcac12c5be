package dev.sluice.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The checker must be able to fail. Messages 0 to 2 are acknowledged, 3 is unknown and 4 is refused. */
class HistoryTest {
    @Test
    void countsDuplicatesAndAllowsMessagesWithUnknownOutcome() {
        assertThat(check("0:a", "1:b", "0:a", "1:b", "2:c", "3:d")).isEqualTo(2);
        assertThat(check("0:a", "1:b", "2:c")).isZero();
    }

    @Test
    void detectsEachKindOfViolation() {
        assertThatThrownBy(() -> check("0:a", "2:c")).hasMessageContaining("lost");
        assertThatThrownBy(() -> check("0:a", "2:c", "1:b")).hasMessageContaining("overtaken");
        assertThatThrownBy(() -> check("0:a", "1:b", "2:c", "4:e")).hasMessageContaining("refused");
        assertThatThrownBy(() -> check("0:a", "1:b", "2:c", "2:x")).hasMessageContaining("another id");
        assertThatThrownBy(() -> check("0:a", "1:a", "2:c")).hasMessageContaining("no id of its own");
    }

    private static int check(String... arrivals) {
        History history = new History("t", 0);
        history.record(0, 3, true);
        history.record(4, 1, false);
        return history.check(sink -> Stream.of(arrivals)
                .map(text -> new ConsumedMessage(
                        0, null, History.value(text.charAt(0) - '0'), null, 0, Map.of("sluice-id", text.substring(2))))
                .forEach(sink));
    }
}
