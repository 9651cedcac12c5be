package dev.sluice.message.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.message.Message;
import dev.sluice.message.MessageFields;
import dev.sluice.message.StoredMessage;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a read prints can be sent again, or imported. */
class ReadBackTest {
    @Test
    void aStoredMessageIsReadBackExactly() {
        Random random = new Random(1);
        for (int i = 0; i < 2_000; i++) {
            StoredMessage stored = new RawMessageBuilder(RandomMessages.next(random, false)).buildStored(7, i, 5);
            JsonMessageReader reader =
                    JsonMessageReader.verbatim(input(MessageJson.of(stored).toString()), Set.of());
            assertThat(RandomMessages.fields(reader.next()))
                    .as("message %d", i)
                    .isEqualTo(RandomMessages.fields(stored));
            assertThat(reader.otherFields().text("id")).isEqualTo(stored.getId());
        }
    }

    @Test
    void aMessageThatIsSentAgainKeepsItsContentAndNotHowItWasSent() {
        NamedFields defaults = new NamedFields();
        defaults.set("property", "copied:yes".getBytes(UTF_8));
        defaults.set("deliverAfter", "1s".getBytes(UTF_8));
        StoredMessage stored = new RawMessageBuilder()
                .value("v")
                .key("k")
                .header("a", new byte[] {-1})
                .header("a", null)
                .origin("0000000000000001-2", "shop")
                .eventTime(1_800_000_000)
                .deliverAt(1_800_000_001)
                .producer("p")
                .sequenceId(3)
                .encrypted(true)
                .replicationClusters(List.of("east"))
                .buildStored(7, 8, 9);

        Message again = new JsonMessageReader(input(MessageJson.of(stored).toString()), defaults).next();

        assertThat(RandomMessages.fields(again))
                .isEqualTo(RandomMessages.fields(new RawMessageBuilder()
                        .value("v")
                        .key("k")
                        .property("copied", "yes")
                        .header("a", new byte[] {-1})
                        .header("a", null)
                        .eventTime(1_800_000_000)
                        .deliverAfter(Duration.ofSeconds(1))
                        .replicationClusters(List.of("east"))
                        .build()));
        assertThat(again.isEncrypted()).isTrue();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {"id": "oven-1", "value": 230}                        | id: unknown field
            {"value": "v", "position": 4}                         | position: unknown field
            {"value": "v", "eventTime": 1800000000}               | eventTime: 1800000000
            {"value": "v", "properties": {"sluice-id": "x"}}      | does not start with sluice-
            {"value": "v", "publishTime": 1, "colour": "red"}     | colour: unknown field
            {"value": "v", "publishTime": 1, "headers": [{}]}     | headers: must be an array of objects
            """)
    void otherObjectsAreAsStrictAsEver(String object, String error) {
        assertThatThrownBy(new JsonMessageReader(input(object), new NamedFields())::next)
                .hasMessageContaining(error);
    }

    @Test
    void aMessageWithTheMostHeadersCanStillKeepItsOrigin() {
        RawMessageBuilder builder = new RawMessageBuilder();
        IntStream.range(0, MessageFields.MAX_HEADERS).forEach(i -> builder.property("p" + i, "v"));
        ByteWriter encoded = new ByteWriter();
        MessageCodec.write(builder.origin("0000000000000001-2", "shop").build(), encoded);

        assertThat(MessageCodec.read(new ByteReader(encoded.toArray()), 7, 8, 9).getId())
                .isEqualTo("0000000000000001-2");
    }

    private static TextInput input(String text) {
        byte[] bytes = text.getBytes(UTF_8);
        return TextInput.of(bytes, bytes.length);
    }
}
