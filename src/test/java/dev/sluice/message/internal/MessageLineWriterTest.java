package dev.sluice.message.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.sluice.message.Message;
import dev.sluice.message.MessageBuilder;
import dev.sluice.message.StoredMessage;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class MessageLineWriterTest {
    private static final List<String> CHARACTERS =
            List.of("a", "\"", "\\", "/", "\n", "\u0001", "\u007f", "é", "€", "\uFFFD", "😀");

    private final Random random = new Random(1);

    @Test
    void itsLinesAreThoseOfTheMessagesObjects() throws IOException {
        ByteArrayOutputStream written = new ByteArrayOutputStream();
        try (JsonGenerator out = Json.FACTORY.createGenerator(written)) {
            MessageLineWriter lines = new MessageLineWriter(out);
            for (int i = 0; i < 1_000; i++) {
                StoredMessage message = randomMessage();
                List<String> pending = random.nextBoolean() ? List.of() : List.of("a", "b");
                written.reset();

                lines.write(message, pending);
                out.flush();

                Json object = MessageJson.ofLogEntry(message).put("pending", pending.isEmpty() ? null : pending);
                assertThat(written.toByteArray()).as("message %d", i).isEqualTo(object.toLine());
            }
        }
    }

    private StoredMessage randomMessage() {
        MessageBuilder message = Message.builder().value(random.nextInt(10) == 0 ? null : randomBytes());
        if (random.nextBoolean()) {
            message.keyBytes(new byte[] {'k', (byte) random.nextInt()});
        }
        if (random.nextBoolean()) {
            message.property("till", "7");
        }
        ByteWriter encoded = new ByteWriter();
        MessageCodec.write(message.build(), encoded);
        return MessageCodec.read(
                new ByteReader(encoded.toArray()),
                random.nextInt(3) - 1,
                random.nextLong() >>> random.nextInt(1, 64),
                1);
    }

    private byte[] randomBytes() {
        StringBuilder text = new StringBuilder("x".repeat(random.nextInt(9)));
        for (int left = random.nextInt(1 << random.nextInt(17)); left > 0; left--) {
            text.append(CHARACTERS.get(random.nextInt(CHARACTERS.size())));
        }
        byte[] bytes = text.toString().getBytes(UTF_8);
        if (bytes.length > 0 && random.nextInt(4) == 0) {
            bytes[random.nextInt(bytes.length)] = (byte) random.nextInt();
        }
        return bytes;
    }
}
