package dev.sluice.kafka;

import dev.sluice.config.TableSettings;
import dev.sluice.forward.Fault;
import dev.sluice.forward.Uplink;
import dev.sluice.message.StoredMessage;
import dev.sluice.store.Clocks;
import dev.sluice.table.Foreign;
import dev.sluice.table.Source;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.MetricName;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.config.TopicConfig;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.errors.WakeupException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.jspecify.annotations.Nullable;

/**
 * Reads a topic for a mirror, with the stock consumer. A delete may have been missed if the topic is another, if the
 * log no longer reaches the bookmark, or if offsets are skipped while the bookmark is older than the topic keeps
 * tombstones. The consumer's connection waits in a long fetch, so questions go through an admin client.
 */
public final class KafkaSource implements Source {
    public static final Opener OPENER = KafkaSource::new;

    private static final Duration POLL = Duration.ofSeconds(1);
    private static final long DEFAULT_TOMBSTONE_MILLIS = TimeUnit.DAYS.toMillis(1);

    /** The cleaner removes a tombstone in a later pass than its key's values, and by default rests this long between. */
    private static final long CLEANER_PAUSE_MILLIS = 15_000;

    private final Uplink uplink;
    private final TableSettings table;
    private final Bookmark bookmark;
    private final Map<TopicPartition, Long> ends = new HashMap<>();
    private Map<String, Object> config = Map.of();
    private @Nullable Admin admin;
    private volatile @Nullable KafkaConsumer<byte[], byte[]> consumer;
    private long tombstoneMillis;
    private long earlierBytes;
    private long closedConnections;
    private long answers;
    private Clocks.Now askedAt;

    /** It has been reading without a break since it last had everything, or since it began. */
    private boolean unbroken;

    private KafkaSource(Uplink uplink, TableSettings table, byte[] checkpoint) {
        this.uplink = uplink;
        this.table = table;
        this.bookmark = new Bookmark(checkpoint, uplink);
        this.unbroken = checkpoint.length == 0;
        this.askedAt = uplink.clocks();
    }

    @Override
    public void findEnd() throws Exception {
        if (bookmark.complete && bookmark.doubtful) {
            throw new Outdated("loading took longer than the topic's delete.retention.ms");
        }
        askedAt = uplink.clocks();
        int partitions = checkTopic();
        List<TopicPartition> all = IntStream.range(0, partitions)
                .mapToObj(index -> new TopicPartition(table.topic(), index))
                .toList();
        ends.putAll(offsets(all, OffsetSpec.latest()));
        if (consumer == null || consumer().assignment().size() != partitions) {
            assign(all);
        }
    }

    /** Gives the number of partitions. */
    private int checkTopic() throws Exception {
        if (admin == null) {
            config = ClientSettings.producer(uplink.settings(), uplink.agentName());
            admin = Admin.create(ClientSettings.admin(config));
        }
        TopicDescription topic = Objects.requireNonNull(
                await(admin.describeTopics(List.of(table.topic())).allTopicNames())
                        .get(table.topic()));
        if (!bookmark.topicId.isEmpty()
                && !bookmark.topicId.equals(topic.topicId().toString())) {
            throw new Outdated("its topic was created anew");
        }
        bookmark.topicId = topic.topicId().toString();
        return topic.partitions().size();
    }

    /** A new consumer, since the old one's fetch would keep new partitions waiting. */
    private void assign(List<TopicPartition> all) throws Exception {
        tombstoneMillis = readTombstoneMillis();
        offsets(all, OffsetSpec.earliest()).forEach((partition, start) -> {
            long offset = bookmark.offsets.computeIfAbsent(partition.partition(), unused -> start);
            if (offset < start) {
                throw outOfRange();
            }
        });
        earlierBytes = receivedBytes();
        closeConsumer();
        closedConnections = 0;
        answers = 0;
        consumer = new KafkaConsumer<>(
                ClientSettings.consumer(config, uplink.settings(), table.subscriptionName()),
                new ByteArrayDeserializer(),
                new ByteArrayDeserializer());
        consumer().assign(all);
        all.forEach(partition -> consumer().seek(partition, offset(partition)));
    }

    private long readTombstoneMillis() throws Exception {
        ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, table.topic());
        try {
            Config rules = Objects.requireNonNull(
                    await(admin().describeConfigs(List.of(resource)).all()).get(resource));
            return TopicRules.text(rules, TopicConfig.CLEANUP_POLICY_CONFIG, "compact")
                            .contains("compact")
                    ? TopicRules.number(rules, TopicConfig.DELETE_RETENTION_MS_CONFIG, DEFAULT_TOMBSTONE_MILLIS)
                    : Long.MAX_VALUE;
        } catch (ExecutionException notAllowed) {
            return DEFAULT_TOMBSTONE_MILLIS;
        }
    }

    @Override
    public long lookAgainMillis() {
        return Math.max(tombstoneMillis, CLEANER_PAUSE_MILLIS) / 2;
    }

    @Override
    public boolean isAtEnd() {
        boolean atEnd = ends.entrySet().stream().allMatch(end -> offset(end.getKey()) >= end.getValue());
        if (atEnd) {
            bookmark.complete = true;
            bookmark.caughtUp(uplink.run(), askedAt);
            unbroken = true;
            showProgress();
        }
        return atEnd;
    }

    @Override
    public List<StoredMessage> poll() throws Exception {
        List<StoredMessage> messages = new ArrayList<>();
        boolean skipped = false;
        long newest = 0;
        try {
            var records = consumer().poll(POLL);
            for (TopicPartition partition : records.partitions()) {
                long next = offset(partition);
                for (ConsumerRecord<byte[], byte[]> record : records.records(partition)) {
                    skipped |= record.offset() > next;
                    next = record.offset() + 1;
                    newest = Math.max(newest, record.timestamp());
                    messages.add(message(record));
                }
                bookmark.offsets.put(partition.partition(), next);
            }
            // Past the markers of transactions, and what was aborted or compacted away.
            for (var next : records.nextOffsets().entrySet()) {
                skipped |= next.getValue().offset() > offset(next.getKey());
                bookmark.offsets.put(next.getKey().partition(), next.getValue().offset());
            }
        } catch (WakeupException e) {
            return List.of();
        } catch (OffsetOutOfRangeException e) {
            throw outOfRange();
        }
        if (skipped) {
            checkAge(newest);
        }
        checkConnection(messages.isEmpty());
        return messages;
    }

    private void checkAge(long newestTimestamp) {
        if (bookmark.millisBehind(uplink, newestTimestamp)
                > Math.max(tombstoneMillis, unbroken ? CLEANER_PAUSE_MILLIS : 0)) {
            if (bookmark.complete) {
                throw new Outdated("it was behind for longer than the topic's delete.retention.ms");
            }
            bookmark.doubtful = true;
        }
    }

    /** The consumer retries without a word. A closed connection shows that, as do answers that bring nothing. */
    private void checkConnection(boolean empty) throws Exception {
        long closed = metric("connection-close-total");
        long answered = metric("response-total");
        unbroken &= closed == closedConnections;
        if (closed > closedConnections || (empty && answered > answers + 1)) {
            checkTopic();
        }
        closedConnections = closed;
        answers = answered;
    }

    /** The offsets of a named subscription only show the broker's tools how far the mirror is. */
    private void showProgress() {
        if (table.subscriptionName().isPresent()) {
            consumer().commitAsync((offsets, error) -> {});
        }
    }

    private static StoredMessage message(ConsumerRecord<byte[], byte[]> record) {
        Foreign message = new Foreign(record.partition(), record.key(), record.value());
        record.headers().forEach(header -> message.header(header.key(), header.value()));
        return message.build(0, record.offset(), record.timestamp(), record.timestamp());
    }

    @Override
    public byte[] checkpoint() {
        return bookmark.encode();
    }

    @Override
    public long receivedBytes() {
        return earlierBytes + (consumer == null ? 0 : metric("incoming-byte-total"));
    }

    @Override
    public void wake() {
        KafkaConsumer<byte[], byte[]> open = consumer;
        if (open != null) {
            open.wakeup();
        }
    }

    @Override
    public Fault explain(Throwable error) {
        return Fault.causes(error).anyMatch(UnknownTopicOrPartitionException.class::isInstance)
                ? new Fault(Fault.Scope.TOPIC, "the topic does not exist")
                : Faults.explain(error, Fault.Scope.LINK);
    }

    @Override
    public void close() {
        // The clients would not close on an interrupted thread.
        Thread.interrupted();
        closeConsumer();
        if (admin != null) {
            admin.close(Duration.ZERO);
        }
    }

    private void closeConsumer() {
        if (consumer != null) {
            consumer().close(CloseOptions.timeout(Duration.ZERO));
        }
    }

    private Map<TopicPartition, Long> offsets(List<TopicPartition> partitions, OffsetSpec which) throws Exception {
        Map<TopicPartition, Long> offsets = new HashMap<>();
        await(admin().listOffsets(
                                partitions.stream()
                                        .collect(Collectors.toMap(partition -> partition, partition -> which)),
                                new ListOffsetsOptions(IsolationLevel.READ_COMMITTED))
                        .all())
                .forEach((partition, info) -> offsets.put(partition, info.offset()));
        return offsets;
    }

    private <T> T await(KafkaFuture<T> answer) throws ExecutionException, InterruptedException {
        try {
            return answer.get(uplink.settings().requestTimeoutMillis(), TimeUnit.MILLISECONDS);
        } catch (TimeoutException e) {
            throw Fault.silence(uplink.settings());
        }
    }

    private long metric(String name) {
        Metric metric = consumer()
                .metrics()
                .get(new MetricName(
                        name, "consumer-metrics", "", Map.of("client-id", String.valueOf(config.get("client.id")))));
        return ((Number) Objects.requireNonNull(metric).metricValue()).longValue();
    }

    private long offset(TopicPartition partition) {
        return bookmark.offsets.getOrDefault(partition.partition(), 0L);
    }

    private static Outdated outOfRange() {
        return new Outdated("the topic no longer has the records that it stopped at");
    }

    private Admin admin() {
        return Objects.requireNonNull(admin);
    }

    private KafkaConsumer<byte[], byte[]> consumer() {
        return Objects.requireNonNull(consumer);
    }
}
