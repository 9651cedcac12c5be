package dev.sluice.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.internal.text.Text;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.MessageRouter;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.PulsarClientException;
import org.apache.pulsar.client.api.TopicMetadata;
import org.apache.pulsar.client.api.TypedMessageBuilder;
import org.apache.pulsar.client.impl.JavaStringHash;
import org.apache.pulsar.common.naming.TopicName;

/** A message with random fields, which can be sent both to the agent and with Pulsar's stock producer. */
@SuppressWarnings("ArrayRecordComponent")
public record RandomMessage(
        byte[] key, byte[] orderingKey, byte[] value, Map<String, String> properties, long eventTime) {
    public static List<RandomMessage> list(Random random, int count) {
        List<RandomMessage> messages = new ArrayList<>();
        byte[] orderingKey = null;
        for (int i = 0; i < count; i++) {
            // An ordering key that changes rarely leaves batches of many sizes.
            orderingKey = random.nextInt(20) > 0 ? orderingKey : random.nextBoolean() ? null : bytes(random, 8);
            Map<String, String> properties = new LinkedHashMap<>();
            for (int left = random.nextInt(4) * random.nextInt(8); left > 0; left--) {
                properties.put("p" + text(random, 3), text(random, random.nextInt(10) == 0 ? 200 : 10));
            }
            // Each message has one of the two keys, because the stock router follows the clock for the others.
            byte[] key = orderingKey != null && random.nextBoolean() ? null : bytes(random, 12);
            byte[] value = random.nextInt(10) == 0 ? null : bytes(random, random.nextInt(20) == 0 ? 20_000 : 200);
            messages.add(new RandomMessage(key, orderingKey, value, properties, random.nextLong(1L << 34, 1L << 42)));
        }
        return messages;
    }

    private static String text(Random random, int maxLength) {
        int[] alphabet =
                (random.nextBoolean() ? "abc019" : "ab яж€😀").codePoints().toArray();
        return random.ints(random.nextInt(maxLength + 1), 0, alphabet.length)
                .mapToObj(i -> Character.toString(alphabet[i]))
                .collect(Collectors.joining());
    }

    private static byte[] bytes(Random random, int maxLength) {
        byte[] bytes = new byte[random.nextInt(maxLength + 1)];
        random.nextBytes(bytes);
        return random.nextInt(3) == 0 ? bytes : text(random, maxLength).getBytes(UTF_8);
    }

    public String toJson() {
        return "{" + field("keyBase64", key) + field("orderingKeyBase64", orderingKey)
                + (value == null ? "\"value\":null," : field("valueBase64", value))
                + properties.entrySet().stream()
                        .map(property -> "\"" + property.getKey() + "\":\"" + property.getValue() + "\"")
                        .collect(Collectors.joining(",", "\"properties\":{", "},"))
                + "\"eventTime\":" + eventTime + "}";
    }

    private static String field(String name, byte[] bytes) {
        return bytes == null ? "" : "\"" + name + "\":\"" + Base64.getEncoder().encodeToString(bytes) + "\",";
    }

    /** Sends the messages with the properties that the agent "edge" adds, whose ids begin with the given prefix. */
    public static void sendWithStockProducer(
            PulsarClient client, String topic, List<RandomMessage> messages, String idPrefix)
            throws PulsarClientException {
        try (Producer<byte[]> producer = client.newProducer()
                .topic(topic)
                .messageRouter(new ByKeyOrOrderingKey())
                .create()) {
            for (int i = 0; i < messages.size(); i++) {
                var unused = messages.get(i)
                        .fill(producer.newMessage())
                        .sequenceId(i)
                        .property("sluice-id", idPrefix + i)
                        .property("sluice-source", "edge")
                        .sendAsync();
            }
            producer.flush();
        }
    }

    private TypedMessageBuilder<byte[]> fill(TypedMessageBuilder<byte[]> message) {
        String text = key == null ? null : Text.decode(key);
        if (text != null) {
            message.key(text);
        } else if (key != null) {
            message.keyBytes(key);
        }
        if (orderingKey != null) {
            message.orderingKey(orderingKey);
        }
        return message.value(value).properties(properties).eventTime(eventTime);
    }

    /** The stock router's hash, which the agent also applies to the ordering key of a message without a key. */
    private static final class ByKeyOrOrderingKey implements MessageRouter {
        private static final long serialVersionUID = 1;

        @Override
        public int choosePartition(Message<?> message, TopicMetadata topic) {
            String key =
                    message.hasKey() ? message.getKey() : Base64.getEncoder().encodeToString(message.getOrderingKey());
            return JavaStringHash.getInstance().makeHash(key) % topic.numPartitions();
        }
    }

    /** Returns all that a consumer can see of a message, except for its ids and times at the broker. */
    public static String describe(Message<byte[]> message) {
        return Arrays.asList(
                        TopicName.getPartitionIndex(message.getTopicName()),
                        message.getSequenceId(),
                        message.hasKey(),
                        message.getKey(),
                        message.hasKey() && message.hasBase64EncodedKey(),
                        message.hasOrderingKey() ? Arrays.toString(message.getOrderingKey()) : null,
                        message.getValue() == null ? null : Base64.getEncoder().encodeToString(message.getValue()),
                        new TreeMap<>(message.getProperties()),
                        message.getEventTime())
                .toString();
    }
}
