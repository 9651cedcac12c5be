package dev.sluice.compare.load;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.Json;
import java.util.Base64;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** The messages of a trial, each described by its index, and the state of the agent that gets them. */
public final class Workload {
    private static final int MAX_BYTES_IN_FLIGHT = 4 << 20;
    public static final int CONSECUTIVE_MESSAGES_PER_TOPIC = 50;
    private static final List<List<String>> MIXED_TAGS =
            List.of(List.of("c0"), List.of("c1", "c2"), List.of(), List.of("c2"), List.of("c0", "c1"));

    public final List<byte[]> values;
    public final int messages;
    public int maxInFlight = 1_000;
    public boolean json = true;
    public int topics = 1;
    /** Of each topic at the broker. */
    public int partitions = 1;

    public int keys;

    /** Whether the agent keeps a table of the first topic. */
    public boolean table;

    public int properties;
    public int delaySeconds;
    public int clusters = 1;
    public boolean mixedTags;
    /** The number of plain messages that are stored before the measurement starts. */
    public int backlog;

    public boolean draining;

    public Workload(List<byte[]> values, int messages) {
        this.values = values;
        this.messages = messages;
    }

    public Workload with(Consumer<Workload> change) {
        change.accept(this);
        return this;
    }

    /** Returns the same kind of workload with another number of messages. */
    public Workload resized(int count) {
        return new Workload(values, count).with(copy -> {
            copy.maxInFlight = maxInFlight;
            copy.json = json;
            copy.topics = topics;
            copy.partitions = partitions;
            copy.keys = keys;
            copy.table = table;
            copy.properties = properties;
            copy.delaySeconds = delaySeconds;
            copy.clusters = clusters;
            copy.mixedTags = mixedTags;
        });
    }

    /** The warm-up has no keys, so that the keys of the timed messages are new to the table. */
    public Workload warmUp() {
        return resized(messages / 2).with(copy -> copy.keys = 0);
    }

    public int inFlight() {
        return Math.min(maxInFlight, MAX_BYTES_IN_FLIGHT / value(0).length);
    }

    /** How many messages in a row have the same topic, and so can share a request. */
    public int perRequest() {
        return topics > 1 ? CONSECUTIVE_MESSAGES_PER_TOPIC : inFlight() / 2;
    }

    /** Returns the number of messages that are prepared in advance, and then sent repeatedly. */
    public int period() {
        int turn = topics * perRequest();
        return Math.min(messages, Math.max(1, (Math.max(values.size(), keys) + turn - 1) / turn) * turn);
    }

    public boolean isPlain() {
        return keys == 0 && properties == 0 && delaySeconds == 0 && !mixedTags;
    }

    public byte[] value(int index) {
        return values.get(index % values.size());
    }

    /** A topic at the broker serves all trials of a run, so its name depends on its number of partitions. */
    private String topicPrefix() {
        return partitions == 1 ? "load-" : "load-in-" + partitions + "-";
    }

    public String topic(int index) {
        return topicPrefix() + index / perRequest() % topics;
    }

    /** Returns the message's key, or null if the workload has none. Consecutive keys are not in sorted order. */
    public String key(int index) {
        return keys == 0 ? null : "device-" + HexFormat.of().toHexDigits(Integer.reverse(index % keys));
    }

    public Map<String, String> properties(int index) {
        Map<String, String> all = new LinkedHashMap<>();
        for (int i = 0; i < properties; i++) {
            all.put("property-" + i, "value-" + index % (i * i + 1));
        }
        return all;
    }

    public List<String> tags(int index) {
        return mixedTags ? MIXED_TAGS.get(index % MIXED_TAGS.size()) : List.of();
    }

    /** Each cluster has its own topics at the one broker. */
    public List<String> upstreamTopics() {
        return IntStream.range(0, topics * clusters)
                .mapToObj(i -> topicPrefix() + i / clusters + "-c" + i % clusters)
                .toList();
    }

    public long deliveries() {
        return IntStream.range(0, messages)
                .mapToLong(i -> tags(i).isEmpty() ? clusters : tags(i).size())
                .sum();
    }

    public byte[] line(int index) {
        return new ByteWriter().raw(value(index)).fixed('\n', 1).toArray();
    }

    /** A message object, on a line. */
    public byte[] object(int index) {
        Json fields = new Json().put("key", key(index));
        if (properties > 0) {
            Json named = new Json();
            properties(index).forEach(named::put);
            fields.put("properties", named);
        }
        fields.put("deliverAfter", delaySeconds == 0 ? null : delaySeconds + "s");
        fields.put("clusters", tags(index).isEmpty() ? null : tags(index));
        if (!json) {
            return fields.put("valueBase64", Base64.getEncoder().encodeToString(value(index)))
                    .toLine();
        }
        String others = fields.toString().substring(1);
        return ("{\"value\":" + new String(value(index), UTF_8) + (others.length() > 1 ? "," : "") + others + "\n")
                .getBytes(UTF_8);
    }
}
