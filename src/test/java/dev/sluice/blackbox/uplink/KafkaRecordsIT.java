package dev.sluice.blackbox.uplink;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.client.Producer;
import dev.sluice.client.Reader;
import dev.sluice.client.SluiceClient;
import dev.sluice.message.Message;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.RandomMessages;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.Expensive;
import dev.sluice.testing.Harness;
import dev.sluice.testing.KafkaBroker;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.utils.Utils;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The agent writes Kafka's record batches itself. A stock consumer must find them equal to the stock producer's. */
@Expensive
class KafkaRecordsIT {
    private static final int PARTITIONS = 5;
    private static final long SEED = Long.getLong("seed", 1);

    private final KafkaBroker kafka = KafkaBroker.shared();

    @ParameterizedTest
    @ValueSource(strings = {"none", "gzip", "snappy", "lz4", "zstd"})
    void randomMessagesArriveAsTheStockProducerWouldHaveWrittenThem(String codec) throws Exception {
        String forwarded = newTopicForAnyTimestamp();
        String produced = newTopicForAnyTimestamp();
        Random random = new Random(SEED + codec.hashCode());
        try (AgentProcess agent = AgentProcess.with(kafka.cluster("cloud", "compression=" + codec));
                SluiceClient client = agent.client()) {
            agent.pause("cloud");
            int count = Harness.rounds(1_000, 20_000);
            send(client.newProducer().topic(forwarded).create(), count, random);
            send(client.newProducer().topic(forwarded).producerName("till-3").create(), count, random);
            produceCopies(client.newReader().topic(forwarded).startPosition(0).create(), 2 * count, produced, codec);
            agent.resume("cloud");
            assertThat(agent.awaitDrained("cloud").number("delivered")).isEqualTo(2L * count);
        }
        List<String> expected = consume(produced);
        List<String> actual = consume(forwarded);
        assertThat(actual).hasSameSizeAs(expected);
        for (int i = 0; i < expected.size(); i++) {
            assertThat(actual.get(i)).as("seed %d", SEED).isEqualTo(expected.get(i));
        }
    }

    private String newTopicForAnyTimestamp() {
        String topic = kafka.newTopic(PARTITIONS);
        kafka.configure(topic, "retention.ms", "-1");
        kafka.configure(topic, "message.timestamp.after.max.ms", Long.toString(Long.MAX_VALUE));
        return topic;
    }

    /** Sends messages that are forwarded at once. A few are large, for longer varints and more batch boundaries. */
    private static void send(Producer producer, int count, Random random) throws IOException {
        try (producer) {
            Stream.generate(() -> RandomMessages.next(random, false))
                    .filter(message ->
                            message.getDeliverAt() == Message.UNSET && message.getDeliverAfterMillis() == Message.UNSET)
                    .filter(message -> message.getReplicationClusters().isEmpty() && !message.isReplicationDisabled())
                    .filter(message -> message.getProducerName() == null)
                    .map(message -> random.nextInt(100) > 0
                            ? message
                            : message.toBuilder()
                                    .value("large ".repeat(random.nextInt(20_000)))
                                    .build())
                    .limit(count)
                    .map(producer::sendAsync)
                    .toList()
                    .forEach(CompletableFuture::join);
        }
    }

    private void produceCopies(Reader reader, int count, String topic, String codec) throws IOException {
        Map<String, Object> config = Map.of("bootstrap.servers", kafka.servers(), "compression.type", codec);
        try (reader;
                var producer = new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer())) {
            for (int position = 0; position < count; position++) {
                var unused = producer.send(documentedRecord(topic, reader.readNext(), position));
            }
        }
    }

    /** Follows docs/messages.md and docs/kafka.md. The stock producer chooses the partition of a message with a key. */
    private static ProducerRecord<byte[], byte[]> documentedRecord(String topic, StoredMessage message, int position) {
        Integer partition = null;
        if (!message.hasKey()) {
            partition =
                    (message.hasOrderingKey() ? Utils.toPositive(Utils.murmur2(message.getOrderingKey())) : position)
                            % PARTITIONS;
        }
        var record = new ProducerRecord<>(
                topic, partition, message.getEventTime(), message.getKeyBytes(), message.getData());
        Headers headers = record.headers();
        message.getHeaders().forEach(header -> headers.add(header.name(), header.bytes()));
        headers.add("sluice-id", bytes(message.getId())).add("sluice-source", bytes("edge"));
        if (message.hasOrderingKey()) {
            headers.add("sluice-ordering-key", message.getOrderingKey());
        }
        if (message.getProducerName() != null) {
            headers.add("sluice-producer", bytes(message.getProducerName()));
        }
        if (message.getSequenceId() != Message.UNSET) {
            headers.add("sluice-sequence-id", bytes(message.getSequenceId()));
        }
        if (message.getKeyValueEncodingType() != null) {
            headers.add(
                    "sluice-key-value",
                    bytes(message.getKeyValueEncodingType().name().toLowerCase(Locale.ROOT)));
        }
        return record;
    }

    /** Returns a description of each record, in the order of partition and offset. */
    private List<String> consume(String topic) {
        List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
        kafka.readRecords(List.of(topic), records::add);
        return records.stream()
                .sorted(Comparator.comparingInt(ConsumerRecord::partition))
                .map(record -> "partition %d, offset %d, %s %d, key %s, value %s, headers %s"
                        .formatted(
                                record.partition(),
                                record.offset(),
                                record.timestampType(),
                                record.timestamp(),
                                hex(record.key()),
                                hex(record.value()),
                                Stream.of(record.headers().toArray())
                                        .map(header -> header.key() + "=" + hex(header.value()))
                                        .toList()))
                .toList();
    }

    private static String hex(byte[] bytes) {
        return bytes == null ? "null" : HexFormat.of().formatHex(bytes);
    }

    private static byte[] bytes(Object text) {
        return text.toString().getBytes(UTF_8);
    }
}
