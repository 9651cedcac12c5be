package dev.sluice.table.query;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import dev.sluice.message.internal.Json;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class JsonScannerTest {
    private static final String SAMPLE =
            " {\"a\" : [1, -0.5e+3, true, false, null, {}, [ ]], \"b\\u00e9\\n\": {\"c\": \"\\ud83c\\udf75\\/\\\"\"}}\n";
    private static final String NOISE = "{}[],:\"\\u0123-+.eEtfn \t\0x";

    /** A scanner that reads past its end, or accepts other texts than a full parser, would give wrong results. */
    @Test
    void acceptsTheSameTextsAsJacksonAndNeverFailsOnOthers() throws IOException {
        Random random = new Random(1);
        Filter filter = Filter.parse(List.of("/b\u00e9\n/c!=x", "/a<0", "/a/5/x!=1"));
        int valid = 0;
        for (int round = 0; round < 20_000; round++) {
            StringBuilder text = new StringBuilder(SAMPLE);
            for (int edits = 1 + random.nextInt(3); edits > 0 && !text.isEmpty(); edits--) {
                int at = random.nextInt(text.length());
                switch (random.nextInt(7)) {
                    case 0 -> text.setLength(at);
                    case 1, 2, 3 -> text.deleteCharAt(at);
                    default -> text.insert(at, NOISE.charAt(random.nextInt(NOISE.length())));
                }
            }
            byte[] json = text.toString().getBytes(UTF_8);
            boolean expected = isOneValue(json);
            valid += expected ? 1 : 0;
            assertThat(JsonScanner.isValid(json, 0, json.length)).as("%s", text).isEqualTo(expected);
            assertThat(filter.matches(QuerySyntaxTest.row(text.toString())) && !expected)
                    .isFalse();
        }
        assertThat(valid).isBetween(1_000, 19_000);
    }

    @Test
    void nestingHasALimit() {
        for (int depth : List.of(1_000, 1_001, 1_000_000)) {
            byte[] json = ("[".repeat(depth) + "]".repeat(depth)).getBytes(UTF_8);
            assertThat(JsonScanner.isValid(json, 0, json.length)).isEqualTo(depth == 1_000);
        }
    }

    @Test
    void numbersAreEncodedInTheOrderOfTheirExactValues() {
        Random random = new Random(2);
        List<String> numbers = Stream.generate(() -> (random.nextBoolean() ? "-" : "")
                        + (random.nextInt(3) == 0 ? 0 : random.nextLong(1L << random.nextInt(63)))
                        + (random.nextBoolean() ? "" : "." + "0".repeat(random.nextInt(3)) + random.nextInt(200))
                        + (random.nextBoolean() ? "" : "e" + random.nextInt(-3, 4)))
                .limit(400)
                .toList();
        Comparator<String> byEncoding =
                Comparator.comparing(number -> ValueEncoding.ofJson(number.getBytes(UTF_8)), Arrays::compareUnsigned);
        assertThat(numbers.stream().sorted(byEncoding))
                .containsExactlyElementsOf(numbers.stream()
                        .sorted(Comparator.comparing(BigDecimal::new))
                        .toList());
    }

    private static boolean isOneValue(byte[] json) throws IOException {
        try (JsonParser parser = Json.FACTORY.createParser(json)) {
            if (parser.nextToken() == null) {
                return false;
            }
            parser.skipChildren().finishToken();
            return parser.nextToken() == null;
        } catch (JsonProcessingException e) {
            return false;
        }
    }
}
