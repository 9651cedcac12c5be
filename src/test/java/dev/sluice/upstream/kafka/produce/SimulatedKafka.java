package dev.sluice.upstream.kafka.produce;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.upstream.kafka.network.BrokerAddress;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.message.AddOffsetsToTxnResponseData;
import org.apache.kafka.common.message.AddPartitionsToTxnResponseData;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.message.EndTxnResponseData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponseBroker;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponsePartition;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponseTopic;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponseGroup;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponsePartitions;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponseTopics;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.ProduceResponseData.BatchIndexAndErrorMessage;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.message.ProduceResponseData.TopicProduceResponse;
import org.apache.kafka.common.message.TxnOffsetCommitResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.CompressionType;
import org.apache.kafka.common.record.MemoryRecords;
import org.apache.kafka.common.record.RecordBatch;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.AddOffsetsToTxnRequest;
import org.apache.kafka.common.requests.AddOffsetsToTxnResponse;
import org.apache.kafka.common.requests.AddPartitionsToTxnRequest;
import org.apache.kafka.common.requests.AddPartitionsToTxnResponse;
import org.apache.kafka.common.requests.EndTxnRequest;
import org.apache.kafka.common.requests.EndTxnResponse;
import org.apache.kafka.common.requests.FindCoordinatorRequest;
import org.apache.kafka.common.requests.FindCoordinatorResponse;
import org.apache.kafka.common.requests.InitProducerIdRequest;
import org.apache.kafka.common.requests.InitProducerIdResponse;
import org.apache.kafka.common.requests.MetadataRequest;
import org.apache.kafka.common.requests.MetadataResponse;
import org.apache.kafka.common.requests.OffsetFetchRequest;
import org.apache.kafka.common.requests.OffsetFetchResponse;
import org.apache.kafka.common.requests.ProduceRequest;
import org.apache.kafka.common.requests.ProduceResponse;
import org.apache.kafka.common.requests.TxnOffsetCommitRequest;
import org.apache.kafka.common.requests.TxnOffsetCommitResponse;
import org.apache.kafka.common.utils.Utils;

/**
 * Three brokers in memory, with Kafka's rules for sequence numbers, epochs and transactions, and with random errors.
 */
final class SimulatedKafka {
    static final int BROKERS = 3;
    static final int PARTITIONS = 3;
    static final int MAX_BATCH_BYTES = 4_000;

    /** A record with this value prefix is refused as invalid. */
    static final String INVALID = "invalid";

    private static final class Entry {
        final String value;
        boolean committed;

        Entry(String value, boolean committed) {
            this.value = value;
            this.committed = committed;
        }
    }

    /** What a partition remembers of one producer: its epoch, and the sequence ranges of its last five batches. */
    private static final class ProducerEntry {
        short epoch;
        final Deque<List<Integer>> batches = new ArrayDeque<>();
    }

    private final class Partition {
        final List<Entry> log = new ArrayList<>();
        final Map<Long, ProducerEntry> producers = new HashMap<>();
        int leader = random.nextInt(BROKERS);
    }

    private final class TransactionState {
        final long producerId = nextProducerId++;
        final Set<TopicPartition> partitions = new HashSet<>();
        final List<Entry> written = new ArrayList<>();
        short epoch = -1;
        long pendingOffset = -1;
        long committedOffset = -1;

        void end(boolean commit) {
            written.forEach(entry -> entry.committed = commit);
            committedOffset = commit && pendingOffset >= 0 ? pendingOffset : committedOffset;
            pendingOffset = -1;
            written.clear();
            partitions.clear();
        }
    }

    private final Random random;
    private final Map<String, List<Partition>> topics = new TreeMap<>();
    private final Map<String, TransactionState> transactions = new TreeMap<>();
    private long nextProducerId;

    /** The probability of a transient error for each partition of a request. */
    double errorRate;

    boolean namesInvalidRecords;
    final Set<String> shortOfReplicas = new HashSet<>();
    Errors replicasError = Errors.NOT_ENOUGH_REPLICAS;
    final Set<CompressionType> refusedCodecs = new HashSet<>();

    SimulatedKafka(Random random) {
        this.random = random;
    }

    static BrokerAddress address(int broker) {
        return new BrokerAddress("b", broker + 1);
    }

    void moveLeaders() {
        topics.values().forEach(topic -> topic.forEach(partition -> partition.leader = random.nextInt(BROKERS)));
    }

    void timeOutTransactions() {
        transactions.values().stream()
                .filter(transaction -> !transaction.partitions.isEmpty())
                .forEach(transaction -> {
                    transaction.end(false);
                    transaction.epoch++;
                });
    }

    /** Returns the values that a consumer with read_committed sees, for each partition of each topic. */
    List<List<String>> committed() {
        return topics.values().stream()
                .flatMap(List::stream)
                .map(partition -> partition.log.stream()
                        .filter(entry -> entry.committed)
                        .map(entry -> entry.value)
                        .toList())
                .toList();
    }

    AbstractResponse handle(BrokerAddress address, AbstractRequest request) {
        return switch (request.apiKey()) {
            case METADATA -> metadata((MetadataRequest) request);
            case PRODUCE -> produce(address.port() - 1, (ProduceRequest) request);
            case FIND_COORDINATOR -> {
                int broker = Math.floorMod(
                        ((FindCoordinatorRequest) request)
                                .data()
                                .coordinatorKeys()
                                .hashCode(),
                        BROKERS);
                yield new FindCoordinatorResponse(new FindCoordinatorResponseData()
                        .setHost("b")
                        .setPort(broker + 1)
                        .setNodeId(broker));
            }
            case DESCRIBE_CONFIGS -> request.getErrorResponse(Errors.TOPIC_AUTHORIZATION_FAILED.exception());
            default ->
                random.nextDouble() < errorRate
                        ? request.getErrorResponse(pick(
                                        Errors.CONCURRENT_TRANSACTIONS,
                                        Errors.NOT_COORDINATOR,
                                        Errors.COORDINATOR_LOAD_IN_PROGRESS)
                                .exception())
                        : coordinate(request);
        };
    }

    private AbstractResponse coordinate(AbstractRequest request) {
        if (request instanceof InitProducerIdRequest init) {
            String id = init.data().transactionalId();
            TransactionState state = id == null
                    ? new TransactionState()
                    : transactions.computeIfAbsent(id, unused -> new TransactionState());
            state.end(false);
            return new InitProducerIdResponse(new InitProducerIdResponseData()
                    .setProducerId(state.producerId)
                    .setProducerEpoch(++state.epoch));
        }
        if (request instanceof OffsetFetchRequest fetch) {
            String group = fetch.groups().get(0).groupId();
            TransactionState state = transactions.get(group);
            assertThat(state.pendingOffset)
                    .as("the offset is read only after fencing")
                    .isNegative();
            OffsetFetchResponseTopics anchor = new OffsetFetchResponseTopics()
                    .setPartitions(
                            List.of(new OffsetFetchResponsePartitions().setCommittedOffset(state.committedOffset)));
            return new OffsetFetchResponse.Builder(
                            new OffsetFetchResponseGroup().setGroupId(group).setTopics(List.of(anchor)))
                    .build(request.version());
        }
        if (request instanceof AddPartitionsToTxnRequest add) {
            return change(
                    request,
                    add.data().v3AndBelowTransactionalId(),
                    add.data().v3AndBelowProducerEpoch(),
                    state -> state.partitions.addAll(
                            AddPartitionsToTxnRequest.getPartitions(add.data().v3AndBelowTopics())));
        }
        if (request instanceof AddOffsetsToTxnRequest add) {
            return change(
                    request,
                    add.data().transactionalId(),
                    add.data().producerEpoch(),
                    state -> state.partitions.add(new TopicPartition("offsets", 0)));
        }
        if (request instanceof TxnOffsetCommitRequest commit) {
            return change(
                    request,
                    commit.data().transactionalId(),
                    commit.data().producerEpoch(),
                    state -> state.pendingOffset =
                            commit.offsets().values().iterator().next().offset);
        }
        EndTxnRequestData end = ((EndTxnRequest) request).data();
        return change(request, end.transactionalId(), end.producerEpoch(), state -> state.end(end.committed()));
    }

    private AbstractResponse change(
            AbstractRequest request, String id, short epoch, Consumer<TransactionState> change) {
        TransactionState state = transactions.get(id);
        if (state.epoch != epoch) {
            return request.getErrorResponse(Errors.PRODUCER_FENCED.exception());
        }
        change.accept(state);
        return switch (request.apiKey()) {
            case ADD_PARTITIONS_TO_TXN -> new AddPartitionsToTxnResponse(new AddPartitionsToTxnResponseData());
            case ADD_OFFSETS_TO_TXN -> new AddOffsetsToTxnResponse(new AddOffsetsToTxnResponseData());
            case TXN_OFFSET_COMMIT -> new TxnOffsetCommitResponse(new TxnOffsetCommitResponseData());
            default -> new EndTxnResponse(new EndTxnResponseData());
        };
    }

    private MetadataResponse metadata(MetadataRequest request) {
        MetadataResponseData response = new MetadataResponseData();
        IntStream.range(0, BROKERS)
                .forEach(broker -> response.brokers()
                        .add(new MetadataResponseBroker()
                                .setNodeId(broker)
                                .setHost("b")
                                .setPort(broker + 1)));
        for (String name : request.topics()) {
            MetadataResponseTopic topic = new MetadataResponseTopic().setName(name);
            response.topics().add(topic);
            if (!topics.containsKey(name) && request.allowAutoTopicCreation()) {
                topic.setErrorCode(Errors.UNKNOWN_TOPIC_OR_PARTITION.code());
                topics.put(
                        name, Stream.generate(Partition::new).limit(PARTITIONS).toList());
                continue;
            }
            for (Partition partition : topics.getOrDefault(name, List.of())) {
                topic.partitions()
                        .add(new MetadataResponsePartition()
                                .setPartitionIndex(topic.partitions().size())
                                .setLeaderId(partition.leader));
            }
        }
        return new MetadataResponse(response, ApiKeys.METADATA.latestVersion());
    }

    private ProduceResponse produce(int broker, ProduceRequest request) {
        ProduceResponseData response = new ProduceResponseData();
        request.data().topicData().forEach(topic -> {
            TopicProduceResponse answers = new TopicProduceResponse().setName(topic.name());
            response.responses().add(answers);
            topic.partitionData().forEach(data -> {
                PartitionProduceResponse answer = new PartitionProduceResponse().setIndex(data.index());
                RecordBatch batch = ((MemoryRecords) data.records()).firstBatch();
                batch.ensureValid();
                Errors error = append(
                        broker,
                        new TopicPartition(topic.name(), data.index()),
                        batch,
                        request.transactionalId(),
                        answer);
                if (error == Errors.NONE && random.nextDouble() < errorRate) {
                    error = pick(
                            Errors.REQUEST_TIMED_OUT,
                            Errors.NOT_ENOUGH_REPLICAS_AFTER_APPEND,
                            Errors.NOT_LEADER_OR_FOLLOWER);
                }
                answers.partitionResponses().add(answer.setErrorCode(error.code()));
            });
        });
        return new ProduceResponse(response);
    }

    private Errors append(
            int broker,
            TopicPartition name,
            RecordBatch batch,
            String transactionalId,
            PartitionProduceResponse answer) {
        Partition partition = topics.get(name.topic()).get(name.partition());
        List<String> values = new ArrayList<>();
        batch.forEach(record -> values.add(Utils.utf8(record.value())));
        int[] invalid = IntStream.range(0, values.size())
                .filter(i -> values.get(i).startsWith(INVALID))
                .toArray();
        TransactionState transaction = transactionalId == null ? null : transactions.get(transactionalId);
        if (partition.leader != broker) {
            return Errors.NOT_LEADER_OR_FOLLOWER;
        } else if (shortOfReplicas.contains(name.topic()) || random.nextDouble() < errorRate) {
            return replicasError;
        } else if (refusedCodecs.contains(batch.compressionType())) {
            return Errors.UNSUPPORTED_COMPRESSION_TYPE;
        } else if (batch.sizeInBytes() > MAX_BATCH_BYTES) {
            return Errors.MESSAGE_TOO_LARGE;
        } else if (invalid.length > 0) {
            IntStream.of(invalid)
                    .filter(i -> namesInvalidRecords)
                    .forEach(i -> answer.recordErrors().add(new BatchIndexAndErrorMessage().setBatchIndex(i)));
            return Errors.INVALID_RECORD;
        } else if (transaction != null
                && (transaction.epoch != batch.producerEpoch() || !transaction.partitions.contains(name))) {
            return transaction.epoch != batch.producerEpoch()
                    ? Errors.INVALID_PRODUCER_EPOCH
                    : Errors.INVALID_TXN_STATE;
        }
        List<Integer> range = List.of(batch.baseSequence(), batch.lastSequence());
        ProducerEntry producer = partition.producers.get(batch.producerId());
        if (producer == null) {
            producer = new ProducerEntry();
            partition.producers.put(batch.producerId(), producer);
        } else if (batch.producerEpoch() < producer.epoch) {
            return Errors.INVALID_PRODUCER_EPOCH;
        } else if (batch.producerEpoch() == producer.epoch && producer.batches.contains(range)) {
            return Errors.NONE;
        } else if (batch.baseSequence()
                != (batch.producerEpoch() > producer.epoch
                        ? 0
                        : producer.batches.getLast().get(1) + 1)) {
            return Errors.OUT_OF_ORDER_SEQUENCE_NUMBER;
        }
        if (batch.producerEpoch() != producer.epoch) {
            producer.batches.clear();
        }
        producer.epoch = batch.producerEpoch();
        producer.batches.add(range);
        if (producer.batches.size() > 5) {
            producer.batches.remove();
        }
        List<Entry> entries = values.stream()
                .map(value -> new Entry(value, transaction == null))
                .toList();
        partition.log.addAll(entries);
        if (transaction != null) {
            transaction.written.addAll(entries);
        }
        return Errors.NONE;
    }

    private Errors pick(Errors... errors) {
        return errors[random.nextInt(errors.length)];
    }
}
