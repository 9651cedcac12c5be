package dev.sluice.store;

import dev.sluice.message.KeyValue;
import dev.sluice.message.Message;
import dev.sluice.message.Placement;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.MessageCodec;
import dev.sluice.message.internal.MessageJson;
import dev.sluice.message.internal.RawMessageBuilder;
import dev.sluice.message.internal.text.SluiceHeaders;
import dev.sluice.runtime.TimeSource;
import dev.sluice.store.log.Batch;
import dev.sluice.store.log.DeadLetterStore;
import dev.sluice.store.log.DelayId;
import dev.sluice.store.log.Destinations;
import dev.sluice.store.log.Schedule;
import dev.sluice.store.log.StoreClock;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.rocks.KeyValueView;
import dev.sluice.store.state.LatestEventTime;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import net.jpountz.xxhash.XXHash64;
import net.jpountz.xxhash.XXHashFactory;
import org.jspecify.annotations.Nullable;

/**
 * Converts the messages of a stopped agent's store to the lines of an export, which {@code docs/backup.md} describes.
 * It goes through each column family in the order of its keys, since only that is fast in a damaged store.
 */
public final class StoreExport {
    private static final XXHash64 HASH = XXHashFactory.unsafeInstance().hash64();
    private static final int LARGE_VALUE_BYTES = 1 << 20;

    private final KeyValueView records;
    private final String storeIdentity;
    private final @Nullable String source;
    private final Consumer<Json> sink;

    /** Each line is passed on when the next one is known, so that the last one can be marked. */
    private @Nullable Json previous;

    private StoreExport(OfflineStore store, @Nullable String source, Consumer<Json> sink) {
        this.records = store.records();
        this.storeIdentity = store.identity() + store.agentName().orElse("");
        this.source = source;
        this.sink = sink;
    }

    /**
     * Exports these topics.
     *
     * @param subscribed for each topic, the position of each subscription that declares it
     * @param source the name of the store's agent, or null if it is not known
     */
    public static void write(
            OfflineStore store,
            List<TopicState> topics,
            Map<String, Map<String, Long>> subscribed,
            @Nullable String source,
            Consumer<Json> sink) {
        StoreExport export = new StoreExport(store, source, sink);
        List<TopicState> byId =
                topics.stream().sorted(Comparator.comparingInt(TopicState::id)).toList();
        List<OriginalOrder> logs = byId.stream()
                .map(topic -> new OriginalOrder(export.records, topic))
                .toList();
        logs.forEach(
                log -> export.addStored(log, subscribed.getOrDefault(log.topic().name(), Map.of())));
        export.addDeadLetters(byId);
        export.addDelayed(topics.stream().collect(Collectors.toMap(TopicState::name, topic -> topic)));
        if (export.previous != null) {
            sink.accept(export.previous.put("last", true));
        }
    }

    private static @Nullable List<String> acknowledgedBy(Map<String, Long> subscribed, long position) {
        List<String> names = subscribed.entrySet().stream()
                .filter(cursor -> cursor.getValue() > position)
                .map(Map.Entry::getKey)
                .toList();
        return names.isEmpty() ? null : names;
    }

    private void addStored(OriginalOrder log, Map<String, Long> subscribed) {
        TopicState topic = log.topic();
        LatestEventTime[] latest = {LatestEventTime.NONE};
        log.forEach(batch -> {
            List<StoredMessage> messages = batch.messages();
            for (int i = 0; i < messages.size(); i++) {
                StoredMessage message = messages.get(i);
                long position = batch.first() + i;
                List<String> pending = batch.pendingClusters(topic, i, message).stream()
                        .map(TopicState::displayName)
                        .toList();
                long follows = batch.imported() ? batch.follows() : latest[0].ofOtherSources(message);
                if (batch.replayOf() == null) {
                    latest[0] = latest[0].plus(LatestEventTime.of(message));
                }
                // A replayed copy that has been delivered is of no further use.
                if (batch.replayOf() == null || !pending.isEmpty()) {
                    add(
                            topic,
                            "stored",
                            message,
                            new Batch.Origin(batch.runId(), position),
                            MessageJson.of(message)
                                    .put("pending", pending)
                                    .put("acknowledgedBy", acknowledgedBy(subscribed, position))
                                    .put("followsEventTime", follows > message.getEventTime() ? follows : null)
                                    .put("replay", batch.replayOf() == null ? null : true));
                }
            }
        });
    }

    private static List<String> pendingWhenDue(TopicState topic, Destinations destinations, Message message) {
        return topic.lanes().entrySet().stream()
                .filter(lane -> !lane.getValue().isForgotten() && destinations.includes(message, lane.getKey()))
                .map(lane -> TopicState.displayName(lane.getKey()))
                .toList();
    }

    private void addDeadLetters(List<TopicState> topics) {
        SortedMap<String, List<TopicState>> byCluster = new TreeMap<>();
        for (TopicState topic : topics) {
            topic.lanes()
                    .keySet()
                    .forEach(cluster -> byCluster
                            .computeIfAbsent(cluster, unused -> new ArrayList<>())
                            .add(topic));
        }
        byCluster.forEach((cluster, ofCluster) -> ofCluster.forEach(topic -> addDeadLetters(cluster, topic)));
    }

    private void addDeadLetters(String cluster, TopicState topic) {
        DeadLetterStore.scan(records, cluster, topic, 0, Long.MAX_VALUE, deadLetter -> {
            StoredMessage message = deadLetter.message();
            add(
                    topic,
                    "deadLetter",
                    message,
                    new Batch.Origin(message.getRunId(), message.getPosition()),
                    MessageJson.of(message)
                            .put("pending", List.of())
                            .put("cluster", cluster)
                            .put("reason", deadLetter.reason())
                            .put("refusedAt", deadLetter.time()));
            return true;
        });
    }

    private void addDelayed(Map<String, TopicState> topics) {
        StoreClock.Reading stopped = StoreClock.lastSaved(records);
        Schedule.forEach(records, entry -> {
            TopicState topic = topics.get(entry.topic());
            if (topic != null) {
                addDelayed(topic, entry, stopped);
            }
        });
    }

    private void addDelayed(TopicState topic, Schedule.Entry entry, StoreClock.Reading stopped) {
        DelayId first = entry.first();
        Destinations destinations = topic.resolvePlaceholder(entry.chunk()).destinations();
        long runId = inventRunId(entry);
        long millisLeft = first.millisLeft(stopped);
        boolean hasDueTime = first.onWallClock() || stopped.wall() >= TimeSource.EARLIEST_PLAUSIBLE;
        long number = first.number();
        for (StoredMessage stored : entry.messages()) {
            StoredMessage message = new RawMessageBuilder(stored).buildStored(runId, number, entry.acceptedAt());
            add(
                    topic,
                    "delayed",
                    message,
                    new Batch.Origin(runId, number),
                    MessageJson.of(message)
                            .remove("position")
                            .put("pending", pendingWhenDue(topic, destinations, message))
                            .put("delayedId", new DelayId(first.onWallClock(), first.due(), number).toString())
                            .put("dueAt", hasDueTime ? stopped.wall() + millisLeft : null)
                            .put("dueInMillis", first.onWallClock() ? null : millisLeft));
            number++;
        }
    }

    /**
     * A delayed message gets its id only when it is due, but an import needs one now. The id must be the same in each
     * export, and must differ from the ids of other stores, and of this store after a reset or a restore.
     */
    private long inventRunId(Schedule.Entry entry) {
        ByteWriter facts = new ByteWriter()
                .text(storeIdentity)
                .text(entry.topic())
                .varint(entry.acceptedAt())
                .varint(entry.last().due());
        return HASH.hash(facts.array(), 0, facts.size(), 0);
    }

    private void add(TopicState topic, String state, StoredMessage message, Batch.Origin localId, Json line) {
        if (message.getPlacement() instanceof Placement.Partition partition) {
            line.put("partition", partition.index());
        } else if (message.getPlacement() instanceof Placement.Hash hash) {
            line.put("keyHash", hash.name().toLowerCase(Locale.ROOT));
        }
        if (isShorterInBase64(message)) {
            KeyValue pair = message.getKeyValue();
            byte[] value = pair == null ? message.getData() : pair.getValue();
            if (value != null) {
                line.remove("value").put("valueBase64", value);
            }
        }
        String local = localId.id();
        line.put("localId", local.equals(line.text("id")) ? null : local)
                .put("source", message.getProperties().getOrDefault(SluiceHeaders.SOURCE, source))
                .put("topic", topic.name())
                .put("state", state);
        if (previous != null) {
            sink.accept(previous);
        }
        previous = line;
    }

    /** As text, a large value that is mostly control characters, such as zeros, would not fit into a request. */
    private static boolean isShorterInBase64(Message message) {
        if (message.size() < LARGE_VALUE_BYTES) {
            return false;
        }
        long escapeBytes = 0;
        for (ByteBuffer value = MessageCodec.valueView(message); value.hasRemaining(); ) {
            byte next = value.get();
            escapeBytes += next >= 0 && next < ' ' ? 5 : next == '"' || next == '\\' ? 1 : 0;
        }
        return escapeBytes > message.size() / 3;
    }
}
