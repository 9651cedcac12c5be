package dev.sluice.message.internal;

import static dev.sluice.message.internal.RandomMessages.fields;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Message;
import dev.sluice.message.MessageBuilder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class MessageCodecTest {
    @Test
    void whatIsWrittenIsReadBack() {
        for (int seed = 0; seed < 500; seed++) {
            Random random = new Random(seed);
            List<Message> messages = Stream.generate(() -> RandomMessages.next(random, false))
                    .limit(10)
                    .toList();
            ByteWriter out = new ByteWriter();
            messages.forEach(message -> MessageCodec.write(message, out));
            assertThat(decode(out.toArray()).stream().map(RandomMessages::fields))
                    .as("seed %d", seed)
                    .containsExactlyElementsOf(
                            messages.stream().map(RandomMessages::fields).toList());
        }
    }

    @Test
    void consecutiveMessagesWithSimilarHeadersKeepTheirOwn() {
        List<String> names = List.of("a", "ab", "b", "\u00e9");
        byte[][] values = {null, {}, {0}, {0, 1}, {1}};
        Random random = new Random(1);
        ByteWriter out = new ByteWriter();
        List<List<Object>> sent = new ArrayList<>();
        for (int i = 0; i < 5_000; i++) {
            MessageBuilder message = Message.builder();
            for (int header = random.nextInt(4); header > 0; header--) {
                message.header(names.get(random.nextInt(names.size())), values[random.nextInt(values.length)]);
            }
            sent.add(fields(message.build()));
            MessageCodec.write(message.build(), out);
        }
        assertThat(decode(out.toArray()).stream().map(RandomMessages::fields)).containsExactlyElementsOf(sent);
    }

    @Test
    void aMessageCutAtAnyByteIsRefused() {
        for (int seed = 0; seed < 50; seed++) {
            byte[] whole = encode(RandomMessages.next(new Random(seed), false));
            for (int length = 1; length < whole.length; length++) {
                byte[] part = Arrays.copyOf(whole, length);
                assertThatThrownBy(() -> decode(part)).as("seed %d", seed).isInstanceOf(InvalidMessageException.class);
            }
        }
    }

    @Test
    void damageGivesARefusalOrAnotherValidMessage() {
        int refused = 0;
        for (int seed = 0; seed < 20_000; seed++) {
            Random random = new Random(seed);
            byte[] bytes = encode(RandomMessages.next(random, false));
            for (int i = random.nextInt(4); i >= 0; i--) {
                bytes[random.nextInt(random.nextBoolean() ? bytes.length : Math.min(4, bytes.length))] =
                        (byte) random.nextInt();
            }
            Message read;
            try {
                read = decode(bytes).get(0);
            } catch (InvalidMessageException e) {
                refused++;
                continue;
            }
            assertThat(fields(decode(encode(read)).get(0))).as("seed %d", seed).isEqualTo(fields(read));
            assertThat(MessageJson.addFields(read, new Json()).toString()).contains("\"value");
        }
        assertThat(refused).isBetween(2_000, 19_000);
    }

    @Test
    void aLengthIsCheckedAgainstTheRemainingBytes() {
        assertThatThrownBy(() -> decode(HexFormat.of().parseHex("02ffffffff07")))
                .hasMessageContaining("cut short");
        assertThatThrownBy(() -> decode(HexFormat.of().parseHex("08ffffffff07")))
                .hasMessageContaining("over the limit");
    }

    @Test
    void theBytesAreThoseOfFormatOne() {
        Message message = Message.builder()
                .key("k")
                .value("v")
                .eventTime(300)
                .property("p", null)
                .build();
        assertThat(HexFormat.of().formatHex(encode(message))).isEqualTo("0f" + "0176" + "016b" + "ac02" + "01017000");
    }

    @Test
    void anIdIsTheRunInHexAndThePosition() {
        byte[] bytes = encode(Message.builder().build());
        assertThat(MessageCodec.read(new ByteReader(bytes), 0xF00L, 0, 0).getId())
                .isEqualTo("0000000000000f00-0");
        assertThat(MessageCodec.read(new ByteReader(bytes), -2, 1_000, 0).getId())
                .isEqualTo("fffffffffffffffe-1000");
    }

    private static List<Message> decode(byte[] bytes) {
        List<Message> messages = new ArrayList<>();
        MessageCodec.readAll(new ByteReader(bytes), messages::add);
        return messages;
    }

    private static byte[] encode(Message message) {
        ByteWriter out = new ByteWriter();
        MessageCodec.write(message, out);
        return out.toArray();
    }
}
