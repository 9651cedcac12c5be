package dev.sluice.blackbox.listener;

import static dev.sluice.testing.KafkaWire.PRODUCE_VERSION;
import static dev.sluice.testing.KafkaWire.addPartition;
import static dev.sluice.testing.KafkaWire.batch;
import static dev.sluice.testing.KafkaWire.bytes;
import static dev.sluice.testing.KafkaWire.produce;
import static dev.sluice.testing.KafkaWire.rawBatch;
import static dev.sluice.testing.KafkaWire.records;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.internal.Json;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.Harness;
import dev.sluice.testing.KafkaWire;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataRequestData.MetadataRequestTopic;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.message.ProduceRequestData.TopicProduceData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.CompressionType;
import org.apache.kafka.common.record.DefaultRecordBatch;
import org.apache.kafka.common.record.MemoryRecords;
import org.apache.kafka.common.record.SimpleRecord;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The Kafka listener's responses to requests that stock clients no longer send, or never would. */
class ListenerProtocolIT {
    private static AgentProcess agent;

    private final String topic = Harness.unique("topic");
    private KafkaWire wire;

    @BeforeAll
    static void start() {
        agent = AgentProcess.with(List.of(
                "sluice.max-message-size=1M",
                "sluice.topic.wide.partitions=3",
                "sluice.kafka.advertised-host=edge.example",
                "sluice.kafka.advertised-port=19092"));
    }

    @AfterAll
    static void stop() throws IOException {
        agent.stop().close();
    }

    @BeforeEach
    void connect() throws IOException {
        wire = new KafkaWire(agent.kafkaPort);
    }

    @AfterEach
    void disconnect() throws IOException {
        wire.close();
    }

    @Test
    void everyVersionFromThreeOnTakesBatches() throws IOException {
        for (int version = 3; version <= 12; version++) {
            assertThat(wire.error(produce(topic, batch("v" + version)), version))
                    .isEqualTo(Errors.NONE);
        }
        assertThat(agent.values(topic)).hasSize(10).startsWith("v3").endsWith("v12");
    }

    @ParameterizedTest
    @CsvSource({"0,0,0", "1,0,4", "2,1,12"})
    void theOldVersionsTakeMessageSetsInEveryCodec(int version, byte magic, int trailingBytes) throws IOException {
        SimpleRecord keyed = new SimpleRecord(1_800_000_000_123L, "k".getBytes(UTF_8), "a".getBytes(UTF_8));
        long offset = 0;
        for (String codec : List.of("none", "gzip", "snappy", "lz4")) {
            MemoryRecords set =
                    MemoryRecords.withRecords(magic, Compression.of(codec).build(), keyed, records("b")[0]);
            int id = wire.send(produce(topic, set), version);

            ByteBuffer response = wire.receiveFrame();
            ByteBuffer expected = ByteBuffer.allocate(100).putInt(id).putInt(1).putShort((short) topic.length());
            expected.put(topic.getBytes(UTF_8))
                    .putInt(1)
                    .putInt(0)
                    .putShort((short) 0)
                    .putLong(offset)
                    .flip();
            assertThat(response.slice(0, response.limit() - trailingBytes))
                    .as(codec)
                    .isEqualTo(expected);
            offset += 2;
        }
        assertThat(agent.values(topic)).containsExactly("a", "b", "a", "b", "a", "b", "a", "b");
        Json last = agent.stored(topic).get(6);
        assertThat(last.text("key")).isEqualTo("k");
        assertThat(last.number("eventTime")).isEqualTo(magic == 0 ? last.number("publishTime") : keyed.timestamp());
    }

    @Test
    void eachPartitionOfARequestHasItsOwnOutcome() throws IOException {
        ProduceRequestData request = produce(topic, batch("a"));
        addPartition(request, topic + "-narrow", 1, batch("x"));
        addPartition(request, "wide", 2, batch("b"));
        addPartition(request, "no name\n", 0, batch("x"));

        assertThat(KafkaWire.partitions(wire.call(request, PRODUCE_VERSION)))
                .extracting(partition -> Errors.forCode(partition.errorCode()))
                .containsExactly(
                        Errors.NONE, Errors.UNKNOWN_TOPIC_OR_PARTITION, Errors.NONE, Errors.INVALID_TOPIC_EXCEPTION);
        assertThat(agent.values(topic)).containsExactly("a");
        assertThat(agent.values("wide")).containsExactly("b");
        assertThat(agent.log()).doesNotContain("no name\n");
    }

    @Test
    void aBadBatchGetsKafkasCodeAndStoresNothing() throws IOException {
        byte[] good = bytes(batch("a", "b"));
        byte[] payload = Arrays.copyOfRange(good, DefaultRecordBatch.RECORD_BATCH_OVERHEAD, good.length);
        byte[] damaged = good.clone();
        damaged[damaged.length - 2]++;
        String large = "x".repeat((1 << 20) + 1);
        assertThat(wire.offset(produce(topic, rawBatch(0, 2, payload)))).isZero();

        assertRefused(wrap(damaged), Errors.CORRUPT_MESSAGE);
        assertRefused(wrap(Arrays.copyOf(good, good.length - 1)), Errors.CORRUPT_MESSAGE);
        assertRefused(
                wrap(ByteBuffer.allocate(2 * good.length).put(good).put(good).array()), Errors.INVALID_RECORD);
        assertRefused(MemoryRecords.EMPTY, Errors.INVALID_RECORD);
        assertRefused(rawBatch(0, 1, payload), Errors.INVALID_RECORD);
        assertRefused(rawBatch(0, 3, payload), Errors.INVALID_RECORD);
        assertRefused(rawBatch(0x20, 2, payload), Errors.INVALID_RECORD);
        assertRefused(rawBatch(5, 2, payload), Errors.UNSUPPORTED_COMPRESSION_TYPE);
        for (int codec = 1; codec <= 4; codec++) {
            assertRefused(rawBatch(codec, 2, payload), Errors.INVALID_RECORD);
        }
        assertRefused(MemoryRecords.withRecords((byte) 1, Compression.NONE, records("x")), Errors.INVALID_RECORD);
        assertRefused(
                MemoryRecords.withRecords(Compression.NONE, new SimpleRecord(Long.MAX_VALUE, good)),
                Errors.INVALID_TIMESTAMP);
        assertRefused(withHeader("sluice-deliver-after", "soon"), Errors.INVALID_RECORD);
        assertRefused(withHeader("sluice-deliver-at", "1801382400"), Errors.INVALID_RECORD);
        assertRefused(withHeader("sluice-clusters", "nowhere"), Errors.INVALID_RECORD);
        assertRefused(batch(large), Errors.MESSAGE_TOO_LARGE);
        assertRefused(batch("x", large), Errors.INVALID_RECORD);
        assertThat(wire.error(produce(topic, batch("x")).setAcks((short) 2))).isEqualTo(Errors.INVALID_REQUIRED_ACKS);

        MemoryRecords old = MemoryRecords.withRecords((byte) 1, Compression.NONE, records("x", "y"));
        old.buffer().put(old.sizeInBytes() - 1, (byte) 'z');
        wire.send(produce(topic, old), 2);
        assertThat(wire.receiveFrame().getShort(18 + topic.length())).isEqualTo(Errors.CORRUPT_MESSAGE.code());
        assertThat(agent.values(topic)).containsExactly("a", "b");
    }

    @ParameterizedTest
    @ValueSource(strings = {"gzip", "snappy", "lz4", "zstd"})
    void aBatchMayNotDecompressPastTheLimit(String codec) throws IOException {
        SimpleRecord[] many =
                Collections.nCopies(17, new SimpleRecord(new byte[1 << 20])).toArray(SimpleRecord[]::new);
        MemoryRecords half = MemoryRecords.withRecords(Compression.of(codec).build(), many);
        ProduceRequestData three =
                addPartition(addPartition(produce(topic, half), topic + "-2", 0, half), topic + "-3", 0, half);
        assertThat(KafkaWire.partitions(wire.call(three, PRODUCE_VERSION)))
                .extracting(partition -> Errors.forCode(partition.errorCode()))
                .containsExactly(Errors.NONE, Errors.NONE, Errors.NOT_ENOUGH_REPLICAS);

        assertRefused(
                MemoryRecords.withRecords(Compression.of(codec).build(), new SimpleRecord(new byte[33 << 20])),
                Errors.MESSAGE_TOO_LARGE);
    }

    @ParameterizedTest
    @ValueSource(strings = {"gzip", "snappy", "lz4", "zstd"})
    void aBatchThatIsLargeEvenWhenCompressedIsCheckedAndStored(String codec) throws IOException {
        Random random = new Random(1);
        List<byte[]> values = IntStream.of(1 << 20, 0, 1 << 20, 100, 1 << 20, 1 << 20, 500_000)
                .mapToObj(byte[]::new)
                .toList();
        values.forEach(random::nextBytes);
        MemoryRecords batch = MemoryRecords.withRecords(
                Compression.of(codec).build(),
                values.stream().map(SimpleRecord::new).toArray(SimpleRecord[]::new));
        byte[] payload = Arrays.copyOfRange(
                KafkaWire.bytes(batch), DefaultRecordBatch.RECORD_BATCH_OVERHEAD, batch.sizeInBytes());
        int id = CompressionType.forName(codec).id;
        assertRefused(rawBatch(id, 6, payload), Errors.INVALID_RECORD);
        assertRefused(rawBatch(id, 8, payload), Errors.INVALID_RECORD);
        assertRefused(rawBatch(id, 7, Arrays.copyOf(payload, payload.length - 1_000)), Errors.INVALID_RECORD);

        wire.offset(produce(topic, batch));
        assertThat(agent.stored(topic).stream()
                        .map(message -> ByteBuffer.wrap(message.bytes("value")))
                        .toList()
                        .equals(values.stream().map(ByteBuffer::wrap).toList()))
                .isTrue();
    }

    @Test
    void hugeLengthFieldsAllocateNoMemory() throws IOException {
        byte[] twoGigabytes = {-1, -1, -1, -1, 7};
        assertRefused(rawBatch(CompressionType.SNAPPY.id, 1, twoGigabytes), Errors.MESSAGE_TOO_LARGE);

        wire.socket
                .getOutputStream()
                .write(ByteBuffer.allocate(4).putInt((32 << 20) + 1).array());
        assertThat(wire.receiveFrame()).isNull();
    }

    @ParameterizedTest
    @CsvSource({"1,10000,true", "1,10001,false", "20,10000,false"})
    void theNumberOfItemsInARequestIsLimited(int topics, int partitions, boolean answered) throws IOException {
        ProduceRequestData request = new ProduceRequestData().setAcks((short) 1);
        for (int i = 0; i < topics; i++) {
            List<PartitionProduceData> empty = Collections.nCopies(partitions, new PartitionProduceData());
            request.topicData().add(new TopicProduceData().setName(topic + i).setPartitionData(empty));
        }
        wire.send(request, PRODUCE_VERSION);
        assertThat(wire.receiveFrame() != null).isEqualTo(answered);
    }

    @Test
    void withAcksZeroSuccessGetsNoResponseAndAnErrorClosesTheConnection() throws IOException {
        wire.send(produce(topic, batch("a")).setAcks((short) 0), PRODUCE_VERSION);
        assertThat(wire.offset(produce(topic, batch("b")).setAcks((short) 1))).isOne();

        wire.send(produce(topic, MemoryRecords.EMPTY).setAcks((short) 0), PRODUCE_VERSION);
        assertThat(wire.receiveFrame()).isNull();
    }

    @Test
    void aNewerClientIsToldTheSupportedVersions() throws IOException {
        byte[] request = KafkaWire.encode(new ApiVersionsRequestData(), 4, 7);
        wire.sendFrame(ByteBuffer.wrap(request).putShort(2, (short) 99).array());

        ApiVersionsResponseData response = (ApiVersionsResponseData)
                wire.receive(ApiKeys.API_VERSIONS, 0, 7).data();
        assertThat(response.errorCode()).isEqualTo(Errors.UNSUPPORTED_VERSION.code());
        assertThat(response.apiKeys().find(ApiKeys.PRODUCE.id).minVersion()).isZero();
        assertThat(response.apiKeys().find(ApiKeys.PRODUCE.id).maxVersion()).isEqualTo((short) 12);
    }

    @Test
    void everyVersionOfMetadataShowsTheAdvertisedAddressAndThePartitions() throws IOException {
        MetadataRequestData request = new MetadataRequestData();
        Stream.of(topic, "wide").forEach(name -> request.topics().add(new MetadataRequestTopic().setName(name)));
        for (int version = 0; version <= 12; version++) {
            MetadataResponseData response =
                    (MetadataResponseData) wire.call(request, version).data();
            assertThat(response.brokers())
                    .extracting(broker -> broker.host() + ":" + broker.port())
                    .containsExactly("edge.example:19092");
            assertThat(response.topics())
                    .extracting(shown -> shown.partitions().size())
                    .containsExactly(1, 3);
        }
    }

    private void assertRefused(MemoryRecords records, Errors error) throws IOException {
        assertThat(wire.error(produce(topic, records))).isEqualTo(error);
    }

    private static MemoryRecords wrap(byte[] bytes) {
        return MemoryRecords.readableRecords(ByteBuffer.wrap(bytes));
    }

    private static MemoryRecords withHeader(String name, String value) {
        Header[] headers = {new RecordHeader(name, value.getBytes(UTF_8))};
        return MemoryRecords.withRecords(
                Compression.NONE, records("x")[0], new SimpleRecord(0, null, new byte[1], headers));
    }
}
