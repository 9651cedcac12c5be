package dev.sluice.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData.AddPartitionsToTxnTopic;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.message.ProduceRequestData.TopicProduceData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.message.RequestHeaderData;
import org.apache.kafka.common.message.ResponseHeaderData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.DefaultRecordBatch;
import org.apache.kafka.common.record.MemoryRecords;
import org.apache.kafka.common.record.RecordBatch;
import org.apache.kafka.common.record.SimpleRecord;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.RequestUtils;
import org.apache.kafka.common.utils.Utils;

/** A client that sends exactly the Kafka requests that a test builds, valid or not. */
public final class KafkaWire implements AutoCloseable {
    public static final int PRODUCE_VERSION = 12;

    /** A producer's id and epoch, and its transactional id if it has one. */
    public record Producer(String transactionalId, long id, short epoch) {
        public Producer withEpoch(int other) {
            return new Producer(transactionalId, id, (short) other);
        }

        public ProduceRequestData produce(String topic, int sequence, String... values) {
            MemoryRecords batch = MemoryRecords.withRecords(
                    RecordBatch.MAGIC_VALUE_V2,
                    0,
                    Compression.NONE,
                    TimestampType.CREATE_TIME,
                    id,
                    epoch,
                    sequence,
                    RecordBatch.NO_PARTITION_LEADER_EPOCH,
                    transactionalId != null,
                    records(values));
            return KafkaWire.produce(topic, batch).setTransactionalId(transactionalId);
        }

        public AddPartitionsToTxnRequestData begin() {
            AddPartitionsToTxnRequestData request = new AddPartitionsToTxnRequestData()
                    .setV3AndBelowTransactionalId(transactionalId)
                    .setV3AndBelowProducerId(id)
                    .setV3AndBelowProducerEpoch(epoch);
            request.v3AndBelowTopics()
                    .add(new AddPartitionsToTxnTopic().setName("t").setPartitions(List.of(0)));
            return request;
        }

        public EndTxnRequestData end(boolean commit) {
            return new EndTxnRequestData()
                    .setTransactionalId(transactionalId)
                    .setProducerId(id)
                    .setProducerEpoch(epoch)
                    .setCommitted(commit);
        }
    }

    public final Socket socket;
    private final DataInputStream in;
    private int sent;

    public KafkaWire(int port) throws IOException {
        socket = new Socket(InetAddress.getLoopbackAddress(), port);
        socket.setSoTimeout((int) TimeUnit.SECONDS.toMillis(Long.getLong("patience", 180)));
        socket.setTcpNoDelay(true);
        in = new DataInputStream(socket.getInputStream());
    }

    public static SimpleRecord[] records(String... values) {
        return Stream.of(values)
                .map(value -> new SimpleRecord(1_800_000_000_000L, value.getBytes(UTF_8)))
                .toArray(SimpleRecord[]::new);
    }

    public static MemoryRecords batch(String... values) {
        return MemoryRecords.withRecords(Compression.NONE, records(values));
    }

    /** Returns a batch with a valid length and checksum around any payload. */
    public static MemoryRecords rawBatch(int codec, int count, byte[] payload) {
        ByteBuffer batch = ByteBuffer.allocate(DefaultRecordBatch.RECORD_BATCH_OVERHEAD + payload.length);
        batch.putLong(0)
                .putInt(batch.capacity() - 12)
                .putInt(-1)
                .put(RecordBatch.MAGIC_VALUE_V2)
                .putInt(0);
        batch.putShort((short) codec).putInt(count - 1).putLong(0).putLong(0);
        batch.putLong(-1).putShort((short) -1).putInt(-1).putInt(count).put(payload);
        return withValidChecksum(batch.array());
    }

    /** Recomputes the checksum of a batch, or of a legacy message set that has one message. */
    public static MemoryRecords withValidChecksum(byte[] bytes) {
        boolean old = bytes[16] < RecordBatch.MAGIC_VALUE_V2;
        int at = old ? 12 : DefaultRecordBatch.CRC_OFFSET;
        Checksum crc = old ? new CRC32() : new CRC32C();
        crc.update(bytes, at + 4, bytes.length - at - 4);
        return MemoryRecords.readableRecords(ByteBuffer.wrap(bytes).putInt(at, (int) crc.getValue()));
    }

    public static byte[] bytes(MemoryRecords records) {
        return Utils.toArray(records.buffer());
    }

    public static ProduceRequestData produce(String topic, MemoryRecords records) {
        return addPartition(new ProduceRequestData().setAcks((short) -1).setTimeoutMs(600_000), topic, 0, records);
    }

    public static ProduceRequestData addPartition(
            ProduceRequestData request, String topic, int partition, MemoryRecords records) {
        PartitionProduceData data =
                new PartitionProduceData().setIndex(partition).setRecords(records);
        request.topicData().add(new TopicProduceData().setName(topic).setPartitionData(List.of(data)));
        return request;
    }

    public static byte[] encode(ApiMessage request, int version, int correlationId) {
        ApiKeys api = ApiKeys.forId(request.apiKey());
        RequestHeaderData header = new RequestHeaderData()
                .setRequestApiKey(api.id)
                .setRequestApiVersion((short) version)
                .setCorrelationId(correlationId)
                .setClientId("");
        if (api != ApiKeys.PRODUCE || version >= 3) {
            return RequestUtils.serialize(header, api.requestHeaderVersion((short) version), request, (short) version)
                    .array();
        }
        // The old versions lack the two bytes of the null transactional id, which follow a header of ten.
        byte[] third =
                RequestUtils.serialize(header, (short) 1, request, (short) 3).array();
        return ByteBuffer.allocate(third.length - 2)
                .put(third, 0, 10)
                .put(third, 12, third.length - 12)
                .array();
    }

    /** Returns the correlation id. */
    public int send(ApiMessage request, int version) throws IOException {
        sendFrame(encode(request, version, ++sent));
        return sent;
    }

    public void sendFrame(byte[] frame) throws IOException {
        socket.getOutputStream()
                .write(ByteBuffer.allocate(4 + frame.length)
                        .putInt(frame.length)
                        .put(frame)
                        .array());
    }

    /** Returns null once the agent has closed the connection. */
    public ByteBuffer receiveFrame() throws IOException {
        try {
            return ByteBuffer.wrap(in.readNBytes(in.readInt()));
        } catch (EOFException | SocketException e) {
            return null;
        }
    }

    public AbstractResponse receive(ApiKeys api, int version, int correlationId) throws IOException {
        ByteBuffer frame = receiveFrame();
        if (frame == null) {
            throw new EOFException("the agent closed the connection before its response to " + api);
        }
        ByteBufferAccessor bytes = new ByteBufferAccessor(frame);
        assertThat(new ResponseHeaderData(bytes, api.responseHeaderVersion((short) version)).correlationId())
                .isEqualTo(correlationId);
        return AbstractResponse.parseResponse(api, bytes, (short) version);
    }

    public AbstractResponse call(ApiMessage request, int version) throws IOException {
        return receive(ApiKeys.forId(request.apiKey()), version, send(request, version));
    }

    public static List<PartitionProduceResponse> partitions(AbstractResponse response) {
        return ((ProduceResponseData) response.data())
                .responses().stream()
                        .flatMap(topic -> topic.partitionResponses().stream())
                        .toList();
    }

    /** Sends a batch, asserts that it is accepted, and returns its offset. */
    public long offset(ProduceRequestData request) throws IOException {
        PartitionProduceResponse result =
                partitions(call(request, PRODUCE_VERSION)).get(0);
        assertThat(Errors.forCode(result.errorCode())).as(result.errorMessage()).isEqualTo(Errors.NONE);
        return result.baseOffset();
    }

    /** Sends a request for one partition or one transaction, and returns its error or NONE. */
    public Errors error(ApiMessage request) throws IOException {
        return error(request, request instanceof ProduceRequestData ? PRODUCE_VERSION : 3);
    }

    public Errors error(ApiMessage request, int version) throws IOException {
        return call(request, version).errorCounts().keySet().stream()
                .filter(error -> error != Errors.NONE)
                .findAny()
                .orElse(Errors.NONE);
    }

    /**
     * Initializes a producer with a transaction timeout of a minute. With a null id, the producer is only idempotent.
     */
    public Producer init(String transactionalId) throws IOException {
        return init(new Producer(transactionalId, -1, (short) -1));
    }

    public Producer init(Producer current) throws IOException {
        InitProducerIdResponseData granted =
                (InitProducerIdResponseData) call(initRequest(current), 4).data();
        assertThat(Errors.forCode(granted.errorCode())).isEqualTo(Errors.NONE);
        return new Producer(current.transactionalId, granted.producerId(), granted.producerEpoch());
    }

    public static InitProducerIdRequestData initRequest(Producer current) {
        return new InitProducerIdRequestData()
                .setTransactionalId(current.transactionalId)
                .setTransactionTimeoutMs(60_000)
                .setProducerId(current.id)
                .setProducerEpoch(current.epoch);
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
