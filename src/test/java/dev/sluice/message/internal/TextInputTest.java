package dev.sluice.message.internal;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Message;
import java.io.ByteArrayInputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Lines and message objects, from an array and from a stream that trickles. */
class TextInputTest {
    @ParameterizedTest
    @ValueSource(
            strings = {"a\n b\r \n", "a\r\n b\r \r\n", "\uFEFFa\n b\r \n", "\n\r\na\n \t\r\n b\r \n\n", "a\n b\r "})
    void aFileAsPeopleSaveItHasTheSameLines(String text) {
        assertThat(lines(whole(text))).containsExactly("a", " b\r ");
        assertThat(lines(trickle(text, 1))).containsExactly("a", " b\r ");
    }

    @Test
    void linesOfAnyLengthSurviveAnyReads() {
        for (int seed = 0; seed < 30; seed++) {
            Random random = new Random(seed);
            List<String> lines = Stream.generate(() ->
                            "\u000bé".repeat(1 + random.nextInt(random.nextInt(20) == 0 ? 50_000 : 12)))
                    .limit(100)
                    .toList();
            assertThat(lines(trickle(String.join("\n", lines), seed)))
                    .as("seed %d", seed)
                    .isEqualTo(lines);
        }
    }

    @Test
    void utf16BareReturnsAndEndlessLinesAreRefused() {
        assertThatThrownBy(() -> lines(whole("a\rb\r"))).hasMessageContaining("CR alone");
        byte[] wide = "a\nb".getBytes(UTF_16);
        assertThatThrownBy(() -> lines(TextInput.of(wide, wide.length))).hasMessageContaining("UTF-16");
        byte[] gzip = {0x1F, (byte) 0x8B, 8, '\n'};
        assertThatThrownBy(() -> lines(TextInput.of(gzip, gzip.length))).hasMessageContaining("gunzip");
        assertThatThrownBy(() -> lines(TextInput.of(new ByteArrayInputStream(new byte[1 << 20]), 100_000)))
                .hasMessageContaining("over the limit");
    }

    @Test
    void objectsThatAreWrittenAreReadBack() {
        for (int seed = 0; seed < 100; seed++) {
            Random random = new Random(seed);
            List<Message> messages = Stream.generate(() -> RandomMessages.next(random, true))
                    .limit(200)
                    .toList();
            boolean array = seed % 2 == 0;
            String text = messages.stream()
                    .map(message -> MessageJson.addFields(message, new Json()).toString())
                    .collect(Collectors.joining(array ? "," : "\r\n", array ? "\uFEFF[" : "", array ? "]" : ""));
            assertThat(objects(trickle(text, seed)).stream().map(RandomMessages::fields))
                    .as("seed %d", seed)
                    .containsExactlyElementsOf(
                            messages.stream().map(RandomMessages::fields).toList());
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"{ \"a\" : [1.50, \"\\u00e9 é }\"]\n}", "[ ]", "1.50E+3", "-0", "true"})
    void otherJsonThanAStringIsSentAsItsExactBytes(String json) {
        String text = "\uFEFF" + ("{\"key\":\"k\",\"value\": " + json + " }\n").repeat(3_000);
        assertThat(objects(whole(text)))
                .hasSize(3_000)
                .extracting(Message::getText)
                .containsOnly(json);
        assertThat(objects(trickle(text, 1))).extracting(Message::getText).containsOnly(json);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {"value":1,"vaule":2}                       | line 2: vaule: unknown field
            {"value":1,"vaule":null}                    | line 2: vaule: unknown field
            {"key":"k"}                                 | line 2: value: is missing
            {"value":1,"valueBase64":"AA=="}            | line 2: value: is given twice
            {"valueBase64":"!"}                         | line 2: valueBase64: is not base64
            {"value":"\\ud800"}                         | line 2: value: the text holds half
            {"value":1,"key":{}}                        | line 2: key: cannot be an object
            {"value":1,"eventTime":"2027-01-31T08:00"}  | line 2: eventTime: '2027-01-31T08:00' is not a time
            {"value":1,"deliverAfter":10}               | line 2: deliverAfter: '10' is not a duration
            {"value":1,"clusters":[1]}                  | line 2: clusters: must be an array of names
            {"value":1,"properties":{"a":[]}}           | line 2: properties: the value of 'a'
            {"value":1,"sequenceId":-1}                 | line 2: sequenceId: must not be negative
            [[{"value":1}]]                             | line 2: expected a message object
            {"value":1                                  | line 2: not JSON
            [{"value":1}                                | line 2: not JSON
            hello                                       | line 2: not JSON
            """)
    void aBadObjectIsRefusedWithItsLineAndField(String object, String error) {
        assertThatThrownBy(() -> objects(whole("{\"value\":1}\n" + object))).hasMessageStartingWith(error);
    }

    @Test
    void anArrayGivesTheSameMessagesHoweverItIsSaved() {
        String record = "{\"n\":[1.50,{\"id\":0}],\"at\":{\"id\":\"007\",\"note\":\"a \\\" \\u00e9 é\\\\\"},\"z\":{}}";
        String indented = record.replace("{", "{\r\n\t").replace(",", " ,\n  ").replace(":", ": ");
        for (String text : List.of(
                "[" + (record + ",").repeat(2_999) + record + "]",
                "\uFEFF\r\n[\r\n" + (indented + ",\r\n").repeat(2_999) + indented + "\r\n]\r\n",
                ("[" + record + "]\n[]\n").repeat(3_000))) {
            for (TextInput input : List.of(whole(text), trickle(text, 1))) {
                assertThat(elements(input, new KeyField("/at/id")))
                        .hasSize(3_000)
                        .containsOnly("007=" + record);
            }
        }
    }

    @Test
    void aLongStringIsEncodedExactlyUnlessItIsFarOverTheLimit() {
        for (String text : List.of("x".repeat(200_000), "é😀x".repeat(50_000))) {
            assertThat(objects(whole("{\"value\":\"" + text + "\"}")).get(0).getText())
                    .isEqualTo(text);
            assertThatThrownBy(() -> objects(whole("{\"value\":\"" + text + "\\ud800\"}")))
                    .hasMessageContaining("half of a surrogate");
        }
        byte[] largest =
                ("{\"valueBase64\":\"" + Base64.getEncoder().encodeToString(new byte[2 << 20]) + "\"}").getBytes(UTF_8);
        assertThat(objects(TextInput.of(largest, largest.length, 2 << 20))
                        .get(0)
                        .size())
                .isEqualTo(2 << 20);
        assertThatThrownBy(() -> objects(TextInput.of(largest, largest.length, 1 << 20)))
                .isInstanceOfSatisfying(
                        InvalidMessageException.class,
                        e -> assertThat(e.isOverLimit()).isTrue())
                .hasMessageContaining("max-message-size");
    }

    @Test
    void anElementMayBeAnyJson() {
        assertThat(elements(whole("[\"a\\nb\", 1.50E+3, null, [1, [2]], {\"a\": 1}]"), null))
                .containsExactly("null=a\nb", "null=1.50E+3", "null=null", "null=[1, [2]]", "null={\"a\": 1}");
        assertThat(elements(whole("[[1, 20], [3, 40]]"), new KeyField("/1")))
                .containsExactly("20=[1, 20]", "40=[3, 40]");
    }

    @Test
    void anArrayMayBeFarLargerThanTheLimitOfAnElement() {
        byte[] text = ("[" + "{\"id\":1},".repeat(100_000) + "\"" + "x".repeat(300_000) + "\"]").getBytes(UTF_8);
        MessageReader reader =
                new JsonArrayReader(TextInput.of(new ByteArrayInputStream(text), 100_000), new NamedFields(), null);
        for (int i = 0; i < 100_000; i++) {
            assertThat(reader.next().size()).isEqualTo(8);
        }
        assertThatThrownBy(reader::next).hasMessageContaining("over the limit");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {"rows":[{"id":1}]}     | expected a JSON array
            [{"di":1},{"id":2}]     | no text or number at '/id'
            [{"id":null}]           | no text or number at '/id'
            [{"id":{}}]             | no text or number at '/id'
            [7]                     | no text or number at '/id'
            [{"id":1,"n":NaN}]      | not JSON
            [{"id":1},]             | not JSON
            [{"id":1}               | not JSON
            """)
    void aBadArrayIsRefusedWithItsCause(String text, String cause) {
        assertThatThrownBy(() -> elements(whole(text), new KeyField("id")))
                .isInstanceOf(InvalidMessageException.class)
                .hasMessageContaining(cause);
    }

    @Test
    void otherFormatsSayHowToSendAnArrayOfRecords() {
        String records = "[{\"id\":1}]";
        assertThatThrownBy(() -> objects(whole(records))).hasMessageContainingAll("--array", "split=array");
        assertThatThrownBy(() -> new KeyField("id").keyOf(ByteBuffer.wrap(records.getBytes(UTF_8))))
                .hasMessageContainingAll("--array", "split=array");
    }

    private static List<String> elements(TextInput input, KeyField keyField) {
        MessageReader reader = new JsonArrayReader(input, new NamedFields(), keyField);
        List<String> all = new ArrayList<>();
        for (Message message = reader.next(); message != null; message = reader.next()) {
            all.add(message.getKey() + "=" + message.getText());
        }
        return all;
    }

    private static List<String> lines(TextInput input) {
        LineReader lines = new LineReader(input);
        List<String> all = new ArrayList<>();
        for (ByteBuffer line = lines.next(); line != null; line = lines.next()) {
            all.add(UTF_8.decode(line).toString());
        }
        return all;
    }

    private static List<Message> objects(TextInput input) {
        JsonMessageReader objects = new JsonMessageReader(input, new NamedFields());
        return Stream.generate(objects::next)
                .takeWhile(message -> message != null)
                .toList();
    }

    private static TextInput whole(String text) {
        byte[] bytes = text.getBytes(UTF_8);
        return TextInput.of(bytes, bytes.length);
    }

    private static TextInput trickle(String text, int seed) {
        Random random = new Random(seed);
        return TextInput.of(
                new ByteArrayInputStream(text.getBytes(UTF_8)) {
                    @Override
                    public synchronized int available() {
                        return Math.min(super.available(), random.nextInt(random.nextBoolean() ? 2 : 9_000));
                    }
                },
                1 << 20);
    }
}
