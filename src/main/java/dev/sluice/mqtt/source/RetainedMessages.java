package dev.sluice.mqtt.source;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.Header;
import dev.sluice.message.Message;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.MessageCodec;
import dev.sluice.message.internal.RawMessageBuilder;
import dev.sluice.message.internal.mqtt.MqttHeaders;
import dev.sluice.mqtt.filter.TopicFilter;
import dev.sluice.store.Store;
import dev.sluice.store.disk.StoreFullException;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.Schedule;
import dev.sluice.store.state.KeyRange;
import dev.sluice.store.state.MqttOutboundStore;
import dev.sluice.store.state.Row;
import dev.sluice.store.state.RowScan;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The retained messages, as rows by their MQTT topic. None is kept in memory. A row is written in the commit that
 * appends its message. The message in the row has the name of its Sluice topic as its key, for the check of rights.
 */
public final class RetainedMessages {
    private static final int ROW_OVERHEAD_BYTES = 64;

    /** A scan pauses after this much, so that a filter which matches few rows holds up no other subscriber. */
    private static final int STEP_BYTES = 512 << 10;

    private final Store store;
    private final MessageAges ages;
    private final Routing routing;
    private final Runnable onExpired;

    /**
     * Where a retained message was appended.
     *
     * @param position a position from the message's own up to the last of its request
     */
    public record Origin(String topic, long position, boolean isOfThisRun) {}

    public RetainedMessages(Store store, MessageAges ages, Routing routing, Runnable onExpired) {
        this.store = store;
        this.ages = ages;
        this.routing = routing;
        this.onExpired = onExpired;
    }

    /** Throws a {@link StoreFullException} unless the store has room for the rows. Runs on the writer thread. */
    public void admit(Commit commit, String topic, List<Message> messages) {
        long bytes = 0;
        for (Message message : messages) {
            bytes += message.size() == 0 ? 0 : MessageCodec.variableBytes(message) + ROW_OVERHEAD_BYTES;
        }
        if (bytes > 0) {
            store.admission().admitTableRows(commit, topic, MqttOutboundStore.RETAINED_GENERATION, bytes);
        }
    }

    /** Retains messages that this job has just appended. An empty one deletes its row. Runs on the writer thread. */
    public void retain(Commit commit, String topic, List<Message> messages) {
        MqttOutboundStore rows = store.mqttOutbound();
        long position = Objects.requireNonNull(commit.findTopic(topic)).end() - 1;
        byte[] source = topic.getBytes(UTF_8);
        for (Message message : messages) {
            if (message.size() == 0) {
                rows.deleteRetained(commit, mqttTopic(message), row -> true);
            } else {
                RawMessageBuilder row = new RawMessageBuilder(message);
                row.rawKey(source);
                rows.putRetained(
                        commit,
                        mqttTopic(message),
                        row.buildStored(store.runId(), position, commit.now().wall()));
            }
        }
    }

    /** Retains the delayed messages that have the flag, now that they are due. Runs on the writer thread. */
    public void retainReleased(Commit commit, Schedule.Entry released) {
        if (routing.mayHoldMqttMessages(released.topic())) {
            List<Message> flagged = released.messages().stream()
                    .filter(message -> MqttHeaders.isRetained(message) && isRoutedTo(released.topic(), message))
                    .map(Message.class::cast)
                    .toList();
            retain(commit, released.topic(), flagged);
        }
    }

    /** A sender of another listener can imitate the headers, but must not reach the names of another topic. */
    private boolean isRoutedTo(String topic, Message message) {
        byte[] name = findMqttTopic(message);
        return name != null
                && MqttText.isTopic(name, 0, name.length)
                && routing.mayRoute(new String(name, UTF_8), topic);
    }

    public static byte[] mqttTopic(Message message) {
        return Objects.requireNonNull(findMqttTopic(message));
    }

    private static byte @Nullable [] findMqttTopic(Message message) {
        Header first = message.getHeaders().get(0);
        return first.name().equals(MqttHeaders.TOPIC) ? first.bytes() : message.getKeyBytes();
    }

    /** Reads the topic's retained message into {@code into}. Returns null if there is none. */
    public @Nullable Origin read(byte[] mqttTopic, OutboundMessage into) {
        Row row = store.rows().get(MqttOutboundStore.RETAINED_GENERATION, mqttTopic);
        return row == null ? null : read(row, into);
    }

    private Origin read(Row row, OutboundMessage into) {
        StoredMessage message = row.message();
        into.readRetained(row, ages.millisSince(row.writtenAt(), message.getPublishTime()));
        return new Origin(
                Objects.requireNonNull(message.getKey()), message.getPosition(), message.getRunId() == store.runId());
    }

    /**
     * Offers some of the messages that match the filter to the visitor, in the order of their topics, until it refuses
     * one. Expired ones are deleted instead.
     *
     * @param from the first topic to look at
     * @return the topic at which to continue, or null at the end
     */
    public byte @Nullable [] scan(TopicFilter filter, byte[] from, OutboundMessage into, Predicate<Origin> visitor) {
        KeyRange range = keysMatching(filter, 0).from(from);
        try (RowScan rows = store.rows().scan(MqttOutboundStore.RETAINED_GENERATION, range, null)) {
            for (Row row = rows.next(); row != null; row = rows.next()) {
                byte[] topic = row.key();
                if (filter.matches(topic, 0, topic.length) && !routing.isReadOnly(topic, 0, topic.length)) {
                    Origin origin = read(row, into);
                    if (into.isExpired()) {
                        deleteExpired(row);
                    } else if (!visitor.test(origin)) {
                        return topic;
                    }
                }
                if (rows.readBytes() >= STEP_BYTES) {
                    return KeyRange.ALL.after(topic).start();
                }
            }
            return null;
        }
    }

    /** Returns a range with all topics that match the filter, less their first {@code skippedBytes}. */
    static KeyRange keysMatching(TopicFilter filter, int skippedBytes) {
        byte[] literal = filter.literalPrefix();
        byte[] prefix = Arrays.copyOfRange(literal, Math.min(skippedBytes, literal.length), literal.length);
        return filter.hasWildcard()
                ? KeyRange.ALL.withPrefix(prefix)
                : KeyRange.ALL.from(prefix).before(Arrays.copyOf(prefix, prefix.length + 1));
    }

    private void deleteExpired(Row expired) {
        byte[] topic = expired.key();
        long writtenAt = expired.writtenAt();
        var unused = store.update(commit -> {
            if (store.mqttOutbound().deleteRetained(commit, topic, row -> row.writtenAt() == writtenAt)) {
                commit.afterSync(onExpired);
            }
        });
    }
}
