package dev.sluice.message.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Message;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** In a large body, a string does not pass the parser as a whole. It must give the same result as in a small one. */
class LongJsonStringTest {
    private static final int MIB = 1 << 20;
    private static final String PADDING = " ".repeat(MIB);

    /** How a character may be written, and what it stands for. */
    private static final String[][] SPELLINGS = {
        {"u", "u"}, {"\\\"", "\""}, {"\\\\", "\\"}, {"\\n", "\n"}, {"\\u0000", "\0"},
        {"é", "é"}, {"€", "€"}, {"\\u20ac", "€"}, {"😀", "😀"}, {"\\ud83d\\ude00", "😀"}
    };

    @ParameterizedTest
    @ValueSource(ints = {0, 5, 20_000, 600_000})
    void slicesEndBetweenCharactersHoweverTheseAreWritten(int characters) {
        Random random = new Random(characters);
        StringBuilder written = new StringBuilder();
        StringBuilder meant = new StringBuilder();
        random.ints(characters, 0, SPELLINGS.length).forEach(i -> {
            written.append(SPELLINGS[i][0]);
            meant.append(SPELLINGS[i][1]);
        });
        byte[] expected = meant.toString().getBytes(UTF_8);

        MessageReader objects = reader(
                ("\uFEFF{\"value\": \"" + written + "\",\"key\":\"k\"}{\"value\":\"next\"}" + PADDING).getBytes(UTF_8));
        Message first = objects.next();
        assertThat(Arrays.mismatch(first.getData(), expected)).isEqualTo(-1);
        assertThat(first.getKeyBytes()).asString().isEqualTo("k");
        assertThat(objects.next().getData()).asString().isEqualTo("next");
        assertThat(objects.next()).isNull();

        byte[] array = ("[1, \"" + written + "\"]" + PADDING).getBytes(UTF_8);
        MessageReader elements = new JsonArrayReader(TextInput.of(array, array.length), new NamedFields(), null);
        elements.next();
        assertThat(Arrays.mismatch(elements.next().getData(), expected)).isEqualTo(-1);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            \\ud83d"}   | half of a surrogate pair
            \\ud83dx"}  | half of a surrogate pair
            \\x"}       | not JSON
            \\u12"}     | not JSON
            ÿ"}         | not JSON
            unfinished  | not JSON
            \\          | not JSON
            """)
    void aMistakeAtTheEndIsFound(String ending, String reason) {
        MessageReader reader = reader(("\n{\"value\":\"" + "x".repeat(2 * MIB) + ending).getBytes(ISO_8859_1));
        assertThatThrownBy(reader::next).isInstanceOfSatisfying(InvalidMessageException.class, e -> {
            assertThat(e).hasMessageContaining(reason);
            assertThat(e.line()).isEqualTo(2);
        });
    }

    @Test
    void decodingTakesLittleMoreThanTheResultAndStopsAtTheLimit() {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        MessageReader reader = reader(("{\"value\":\"" + "é".repeat(2 * MIB) + "\"}").getBytes(UTF_8));
        long before = threads.getCurrentThreadAllocatedBytes();
        assertThat(reader.next().size()).isEqualTo(4 * MIB);
        assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(8 * MIB);

        assertThatThrownBy(reader(("{\"value\":\"" + "x".repeat(6 * MIB) + "\"}").getBytes(UTF_8))::next)
                .hasMessageContaining("sluice.max-message-size");
    }

    private static MessageReader reader(byte[] body) {
        return new JsonMessageReader(TextInput.of(body, body.length, 4 * MIB), new NamedFields());
    }
}
