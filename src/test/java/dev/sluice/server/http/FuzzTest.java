package dev.sluice.server.http;

import static dev.sluice.testing.Harness.rounds;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.config.ConfigException;
import dev.sluice.config.ConfigFile;
import dev.sluice.config.Settings;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Message;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.JsonMessageReader;
import dev.sluice.message.internal.LineReader;
import dev.sluice.message.internal.MessageCodec;
import dev.sluice.message.internal.MessageJson;
import dev.sluice.message.internal.NamedFields;
import dev.sluice.message.internal.TextInput;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** Whatever comes in is taken, or refused with a reason. Nothing else is ever thrown. */
class FuzzTest {
    private static final List<String> FRAGMENTS = List.of(
            "\"",
            "\\",
            "\\u",
            "\\ud800",
            "{",
            "}",
            "[",
            "]",
            ",",
            ":",
            "=",
            "&",
            "%",
            "%00",
            "%ff",
            "\n",
            "\r",
            "\0",
            "-",
            ".",
            "null",
            "true",
            "1e999",
            "-1",
            "9223372036854775807",
            "99999999999999999999",
            "\u00ff\u00fe",
            "\u00ef\u00bb\u00bf",
            "${",
            "${sluice.name}",
            "PT",
            "d",
            "+999999999-");
    private static final String OBJECTS = """
            {"value":{"a":[1,2.5e3,"\\u00e9"]},"key":"k","properties":{"p":"1","q":null},"eventTime":"2027-01-01T00:00:00Z"}
            {"valueBase64":"AAEC","keyBase64":"/w==","orderingKey":"o","deliverAfter":"PT1.5S","clusters":["a","b"]}
            {"value":"text","producer":"p","sequenceId":7,"deliverAt":1800000000000,"disableReplication":true}""";

    @Test
    void messageObjects() {
        fuzz(OBJECTS, bytes -> {
            JsonMessageReader objects = new JsonMessageReader(TextInput.of(bytes, bytes.length), new NamedFields());
            for (Message message = objects.next(); message != null; message = objects.next()) {
                assertSurvivesTheStore(message);
            }
        });
    }

    @Test
    void binaryBatches() {
        byte[] text = OBJECTS.getBytes(UTF_8);
        JsonMessageReader objects = new JsonMessageReader(TextInput.of(text, text.length), new NamedFields());
        ByteWriter batch = new ByteWriter();
        for (Message message = objects.next(); message != null; message = objects.next()) {
            MessageCodec.write(message, batch);
        }
        fuzz(
                new String(batch.toArray(), ISO_8859_1),
                bytes -> MessageCodec.readAll(new ByteReader(bytes), FuzzTest::assertSurvivesTheStore));
    }

    @Test
    void queries() {
        fuzz(
                "/?key=a%20b&property=p:1&eventTime=2027-01-01T00:00:00%2B01:00&deliverAfter=1500ms&clusters=a,b&producer=p&sequenceId=7",
                bytes -> assertSurvivesTheStore(new QueryParameters(new String(bytes, ISO_8859_1))
                        .fields()
                        .with(ByteBuffer.allocate(1))));
    }

    @Test
    void lines() {
        fuzz("one\r\ntwo\n\nthree\r", bytes -> {
            LineReader lines = new LineReader(TextInput.of(bytes, bytes.length));
            for (ByteBuffer line = lines.next(); line != null; line = lines.next()) {
                assertThat(ISO_8859_1.decode(line).toString()).isNotEmpty().doesNotContain("\n");
            }
        });
    }

    @Test
    void configurations() {
        fuzz("""
                sluice.name=n
                sluice.token=a,b
                sluice.store.path=data
                sluice.store.max-size=1.5G
                sluice.cluster.c.servers=${HOST:c}:9092
                sluice.cluster.c.linger=PT1S
                sluice.topic.t.ttl=7d
                sluice.topic.t.clusters=c
                sluice.table.t.topic=t
                """, bytes -> Settings.read(new ConfigFile(null, new String(bytes, UTF_8), Map.of())));
    }

    /** What is accepted must be readable again, or it would block its topic for ever. */
    private static void assertSurvivesTheStore(Message message) {
        ByteWriter stored = new ByteWriter();
        MessageCodec.write(message, stored);
        try {
            assertThat(MessageJson.of(MessageCodec.read(new ByteReader(stored.toArray()), 0, 0, 1))
                            .toLine())
                    .isNotEmpty();
        } catch (InvalidMessageException e) {
            throw new AssertionError("accepted, and then unreadable", e);
        }
    }

    private static void fuzz(String sample, Consumer<byte[]> parser) {
        Random random = new Random(1);
        int runs = rounds(5_000, 1_000_000);
        int refused = 0;
        for (int run = 0; run < runs; run++) {
            String input = mutate(sample, random);
            try {
                parser.accept(input.getBytes(ISO_8859_1));
            } catch (InvalidMessageException | ConfigException | ProblemException refusal) {
                assertThat(refusal.getMessage()).isNotBlank();
                refused++;
            } catch (RuntimeException | AssertionError e) {
                throw new AssertionError("run " + run + ": " + input, e);
            }
        }
        assertThat(refused).as("refusals").isBetween(1, runs - 1);
    }

    private static String mutate(String sample, Random random) {
        StringBuilder text = new StringBuilder(sample);
        for (int left = 1 + random.nextInt(3); left > 0; left--) {
            int at = random.nextInt(text.length() + 1);
            int end = Math.min(text.length(), at + random.nextInt(random.nextBoolean() ? 2 : 12));
            text.replace(
                    at,
                    end,
                    switch (random.nextInt(4)) {
                        case 0 -> "";
                        case 1 -> Character.toString(random.nextInt(256));
                        case 2 -> text.substring(at, end).repeat(2);
                        default -> FRAGMENTS.get(random.nextInt(FRAGMENTS.size()));
                    });
        }
        return text.toString();
    }
}
