package dev.sluice.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Random;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

class NamePatternTest {
    @Test
    void matchesWhatTheSameRegularExpressionMatches() {
        Random random = new Random(1);
        int matched = 0;
        for (int i = 0; i < 20_000; i++) {
            String pattern = word(random, "ab-**");
            String name = word(random, "ab-");
            boolean expected = name.matches(pattern.replace("*", ".*"));
            matched += expected ? 1 : 0;
            assertThat(NamePattern.parse("key", pattern).matches(name))
                    .as("%s on %s", pattern, name)
                    .isEqualTo(expected);
        }
        assertThat(matched).isBetween(1_000, 19_000);
    }

    @Test
    void aDotIsNoWildcardAndOtherSyntaxIsRefused() {
        assertThat(NamePattern.parse("key", "a.*").matches("abc")).isFalse();
        assertThatThrownBy(() -> NamePattern.parse("key", "till-?")).hasMessageContainingAll("key", "till-?", "'*'");
    }

    private static String word(Random random, String letters) {
        return random.ints(1 + random.nextInt(6), 0, letters.length())
                .mapToObj(index -> letters.substring(index, index + 1))
                .collect(Collectors.joining());
    }
}
