package dev.sluice.message.internal;

import dev.sluice.message.KeyValue;
import dev.sluice.message.KeyValueEncodingType;
import dev.sluice.message.Message;
import dev.sluice.message.MessageBuilder;
import dev.sluice.message.MessageFields;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Random;

/** Messages with every mix of fields, and a way to compare them that owes nothing to the codec. */
public final class RandomMessages {
    private static final List<String> TEXTS = List.of("", "a", "ключ 🔑", "\"\\\n\0", "x".repeat(300));

    private RandomMessages() {}

    /** With {@code textProperties}, only properties that a message object can spell. */
    public static Message next(Random random, boolean textProperties) {
        MessageBuilder message = Message.builder();
        switch (random.nextInt(5)) {
            case 0 -> message.nullValue();
            case 1 -> message.value(new KeyValue(maybe(random), maybe(random)));
            case 2 -> message.value(text(random));
            default -> message.value(bytes(random));
        }
        if (random.nextInt(8) == 0) {
            message.value(new KeyValue(maybe(random), maybe(random)), KeyValueEncodingType.SEPARATED);
        } else if (random.nextBoolean() && !(textProperties && message.build().getKeyValueEncodingType() != null)) {
            message.keyBytes(bytes(random));
        }
        if (random.nextBoolean()) {
            message.orderingKey(bytes(random));
        }
        for (int i = random.nextInt(4); i > 0; i--) {
            if (textProperties) {
                message.property("p" + text(random), random.nextInt(4) == 0 ? null : text(random));
            } else {
                message.header("h" + text(random), maybe(random));
            }
        }
        if (random.nextBoolean()) {
            message.eventTime(random.nextBoolean() ? 0 : time(random));
        }
        switch (random.nextInt(3)) {
            case 0 -> message.deliverAt(time(random));
            case 1 -> message.deliverAfter(Duration.ofMillis(random.nextInt(Integer.MAX_VALUE)));
            default -> {}
        }
        switch (random.nextInt(3)) {
            case 0 -> message.disableReplication();
            case 1 -> message.replicationClusters(List.of("a", "b.c").subList(0, 1 + random.nextInt(2)));
            default -> {}
        }
        return random.nextBoolean()
                ? message.build()
                : new RawMessageBuilder(message.build())
                        .producer("producer")
                        .sequenceId(random.nextLong(Long.MAX_VALUE))
                        .build();
    }

    public static List<Object> fields(Message message) {
        return Arrays.asList(
                Arrays.toString(message.getData()),
                message.getKeyValueEncodingType(),
                Arrays.toString(message.getKeyBytes()),
                Arrays.toString(message.getOrderingKey()),
                message.getHeaders().stream()
                        .map(header -> header.name() + Arrays.toString(header.bytes()))
                        .toList(),
                message.getEventTime(),
                message.getDeliverAt(),
                message.getDeliverAfterMillis(),
                message.getSequenceId(),
                message.getProducerName(),
                message.getReplicationClusters(),
                message.isReplicationDisabled());
    }

    private static String text(Random random) {
        return TEXTS.get(random.nextInt(TEXTS.size()));
    }

    private static byte[] maybe(Random random) {
        return random.nextInt(4) == 0 ? null : bytes(random);
    }

    private static byte[] bytes(Random random) {
        byte[] bytes = new byte[random.nextInt(4) == 0 ? 0 : random.nextInt(200)];
        random.nextBytes(bytes);
        return bytes;
    }

    /** A time of ten digits would be refused as one in seconds. */
    private static long time(Random random) {
        return Math.max(10_000_000_000L, random.nextLong(MessageFields.MAX_TIME_MILLIS));
    }
}
