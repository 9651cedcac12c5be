package dev.sluice.upstream.kafka.mirror;

import dev.sluice.config.TableSettings;
import dev.sluice.message.StoredMessage;
import dev.sluice.runtime.Throwables;
import dev.sluice.store.log.StoreClock;
import dev.sluice.upstream.CheckpointOutdatedException;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.MirrorSpec;
import dev.sluice.upstream.TopicReader;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamMessageBuilder;
import dev.sluice.upstream.kafka.client.KafkaClientConfig;
import dev.sluice.upstream.kafka.client.KafkaErrors;
import dev.sluice.upstream.kafka.client.TopicConfigs;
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
 * Reads a topic for a mirror, with the stock consumer. Metadata requests use an admin client, because the consumer's
 * connection is busy with a long fetch.
 *
 * <p>A delete may have been missed if the topic was recreated, if the log no longer contains the checkpoint's offsets,
 * or if offsets are skipped while the checkpoint is older than the topic's tombstone retention.
 */
public final class KafkaTopicReader implements TopicReader {

    private static final Duration POLL_TIMEOUT = Duration.ofSeconds(1);
    private static final long DEFAULT_TOMBSTONE_MILLIS = TimeUnit.DAYS.toMillis(1);

    /**
     * The log cleaner removes a tombstone in a later pass than the key's values, and by default waits this long between
     * passes.
     */
    private static final long CLEANER_BACKOFF_MILLIS = 15_000;

    private final ClusterContext context;
    private final TableSettings table;
    private final TopicCheckpoint checkpoint;
    private final Map<TopicPartition, Long> ends = new HashMap<>();
    private Map<String, Object> config = Map.of();
    private @Nullable Admin admin;
    private volatile @Nullable KafkaConsumer<byte[], byte[]> consumer;
    private long tombstoneMillis;
    private long earlierBytes;
    private long closedConnections;
    private long responses;
    private StoreClock.Reading endRequestedAt;

    /** Set if the connection has not been lost since the reader was last caught up, or since the initial load began. */
    private boolean readWithoutBreak;

    public KafkaTopicReader(ClusterContext context, MirrorSpec mirror) {
        this.context = context;
        this.table = mirror.table();
        this.checkpoint = new TopicCheckpoint(mirror.checkpoint(), context);
        this.readWithoutBreak = mirror.checkpoint().length == 0;
        this.endRequestedAt = context.now();
    }

    @Override
    public void findEnd() throws Exception {
        if (checkpoint.complete && checkpoint.mayHaveMissedDelete) {
            throw new CheckpointOutdatedException("loading took longer than the topic's delete.retention.ms");
        }
        endRequestedAt = context.now();
        int partitions = checkTopic();
        List<TopicPartition> all = IntStream.range(0, partitions)
                .mapToObj(index -> new TopicPartition(table.topic(), index))
                .toList();
        ends.putAll(offsets(all, OffsetSpec.latest()));
        if (consumer == null || consumer().assignment().size() != partitions) {
            assign(all);
        }
    }

    /** Checks that the topic is still the same one, and returns its number of partitions. */
    private int checkTopic() throws Exception {
        if (admin == null) {
            config = KafkaClientConfig.producer(context.settings(), context.agentName());
            admin = Admin.create(KafkaClientConfig.admin(config));
        }
        TopicDescription topic = Objects.requireNonNull(
                await(admin.describeTopics(List.of(table.topic())).allTopicNames())
                        .get(table.topic()));
        if (!checkpoint.topicId.isEmpty()
                && !checkpoint.topicId.equals(topic.topicId().toString())) {
            throw new CheckpointOutdatedException("its topic was created anew");
        }
        checkpoint.topicId = topic.topicId().toString();
        return topic.partitions().size();
    }

    /** Creates a new consumer, because the old consumer's pending fetch would delay new partitions. */
    private void assign(List<TopicPartition> all) throws Exception {
        tombstoneMillis = readTombstoneMillis();
        offsets(all, OffsetSpec.earliest()).forEach((partition, start) -> {
            long offset = checkpoint.offsets.computeIfAbsent(partition.partition(), unused -> start);
            if (offset < start) {
                throw outOfRange();
            }
        });
        earlierBytes = receivedBytes();
        closeConsumer();
        closedConnections = 0;
        responses = 0;
        consumer = new KafkaConsumer<>(
                KafkaClientConfig.consumer(config, context.settings(), table.subscriptionName()),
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
            return TopicConfigs.text(rules, TopicConfig.CLEANUP_POLICY_CONFIG, "compact")
                            .contains("compact")
                    ? TopicConfigs.number(rules, TopicConfig.DELETE_RETENTION_MS_CONFIG, DEFAULT_TOMBSTONE_MILLIS)
                    : Long.MAX_VALUE;
        } catch (ExecutionException notAllowed) {
            return DEFAULT_TOMBSTONE_MILLIS;
        }
    }

    @Override
    public long maxEndCheckIntervalMillis() {
        return Math.max(tombstoneMillis, CLEANER_BACKOFF_MILLIS) / 2;
    }

    @Override
    public boolean isAtEnd() {
        boolean atEnd = ends.entrySet().stream().allMatch(end -> offset(end.getKey()) >= end.getValue());
        if (atEnd) {
            checkpoint.complete = true;
            checkpoint.caughtUp(context.runId(), endRequestedAt);
            readWithoutBreak = true;
            commitOffsets();
        }
        return atEnd;
    }

    @Override
    public List<StoredMessage> poll() throws Exception {
        List<StoredMessage> messages = new ArrayList<>();
        boolean skipped = false;
        long newest = 0;
        try {
            var records = consumer().poll(POLL_TIMEOUT);
            for (TopicPartition partition : records.partitions()) {
                long next = offset(partition);
                for (ConsumerRecord<byte[], byte[]> record : records.records(partition)) {
                    skipped |= record.offset() > next;
                    next = record.offset() + 1;
                    newest = Math.max(newest, record.timestamp());
                    messages.add(message(record));
                }
                checkpoint.offsets.put(partition.partition(), next);
            }
            // Advance past transaction markers and past records that were aborted or compacted away.
            for (var next : records.nextOffsets().entrySet()) {
                skipped |= next.getValue().offset() > offset(next.getKey());
                checkpoint.offsets.put(
                        next.getKey().partition(), next.getValue().offset());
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
        if (checkpoint.millisBehind(context, newestTimestamp)
                > Math.max(tombstoneMillis, readWithoutBreak ? CLEANER_BACKOFF_MILLIS : 0)) {
            if (checkpoint.complete) {
                throw new CheckpointOutdatedException("it was behind for longer than the topic's delete.retention.ms");
            }
            checkpoint.mayHaveMissedDelete = true;
        }
    }

    /**
     * The consumer retries silently. A closed connection or repeated empty responses reveal that, and the topic is then
     * checked again.
     */
    private void checkConnection(boolean empty) throws Exception {
        long closed = metric("connection-close-total");
        long answered = metric("response-total");
        readWithoutBreak &= closed == closedConnections;
        if (closed > closedConnections || (empty && answered > responses + 1)) {
            checkTopic();
        }
        closedConnections = closed;
        responses = answered;
    }

    /** Commits the offsets of a named subscription, only so that the broker's tools can show the mirror's lag. */
    private void commitOffsets() {
        if (table.subscriptionName().isPresent()) {
            consumer().commitAsync((offsets, error) -> {});
        }
    }

    private static StoredMessage message(ConsumerRecord<byte[], byte[]> record) {
        UpstreamMessageBuilder message = new UpstreamMessageBuilder(record.partition(), record.key(), record.value());
        record.headers().forEach(header -> message.header(header.key(), header.value()));
        return message.build(0, record.offset(), record.timestamp(), record.timestamp());
    }

    @Override
    public byte[] checkpoint() {
        return checkpoint.encode();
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
    public UpstreamException translate(Throwable error) {
        return Throwables.causes(error).anyMatch(UnknownTopicOrPartitionException.class::isInstance)
                ? new UpstreamException(UpstreamException.Scope.TOPIC, "the topic does not exist")
                : KafkaErrors.translate(error, UpstreamException.Scope.LINK);
    }

    @Override
    public void close() {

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
            return answer.get(context.settings().requestTimeoutMillis(), TimeUnit.MILLISECONDS);
        } catch (TimeoutException e) {
            throw UpstreamException.noResponse(context.settings());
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
        return checkpoint.offsets.getOrDefault(partition.partition(), 0L);
    }

    private static CheckpointOutdatedException outOfRange() {
        return new CheckpointOutdatedException("the topic no longer has the records that it stopped at");
    }

    private Admin admin() {
        return Objects.requireNonNull(admin);
    }

    private KafkaConsumer<byte[], byte[]> consumer() {
        return Objects.requireNonNull(consumer);
    }
}
