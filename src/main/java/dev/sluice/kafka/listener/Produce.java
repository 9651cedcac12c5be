package dev.sluice.kafka.listener;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.ByteWriter;
import dev.sluice.message.Placement;
import dev.sluice.message.Text;
import io.vertx.core.Vertx;
import io.vertx.core.net.SocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.message.ProduceRequestData.TopicProduceData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.ProduceResponseData.BatchIndexAndErrorMessage;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.message.ProduceResponseData.TopicProduceResponse;
import org.apache.kafka.common.protocol.Errors;

/** The Produce request. Each partition's batch is stored whole or refused, whatever becomes of the others. */
final class Produce {
    /** kafka-clients has dropped the versions before this one. */
    private static final short OLDEST_GENERATED = 3;

    /** About what a partition's part of the response takes in memory. */
    private static final int SLOT_BYTES = 256;

    private static final long NO_TIMER = -1;

    private final Vertx vertx;
    private final Executor loop;
    private final BatchReader reader;
    private final BatchWriter writer;
    private final Complaints complaints;

    Produce(Vertx vertx, Executor loop, BatchReader reader, BatchWriter writer, Complaints complaints) {
        this.vertx = vertx;
        this.loop = loop;
        this.reader = reader;
        this.writer = writer;
        this.complaints = complaints;
    }

    CompletableFuture<Reply> serve(Request request, SocketAddress client, Placement.Hash clientHash) {
        if (request.version < OLDEST_GENERATED) {
            // They differ only in having no transactional id.
            request.prependNull();
        }
        ProduceRequestData data = request.read(
                (body, version) -> new ProduceRequestData(body, (short) Math.max(version, OLDEST_GENERATED)));
        Answer answer = new Answer(request, client, data.acks());
        try (Expander expander = new Expander()) {
            BatchReader.Envelope envelope =
                    new BatchReader.Envelope(request.version, data.transactionalId(), clientHash, expander);
            for (TopicProduceData topic : data.topicData()) {
                answer.read(topic, envelope);
            }
        }
        return answer.batches.isEmpty() ? answer.reply().atOnce() : answer.store(data.timeoutMs());
    }

    /** A write that outlasts the timeout still goes ahead, as in Kafka, and keeps its memory until then. */
    private CompletableFuture<?> await(List<CompletableFuture<Long>> writes, int timeoutMillis, Runnable onWritten) {
        CompletableFuture<Boolean> due = new CompletableFuture<>();
        long timer = timeoutMillis > 0 ? vertx.setTimer(timeoutMillis, id -> due.complete(true)) : NO_TIMER;
        var unused = CompletableFuture.allOf(writes.toArray(CompletableFuture<?>[]::new))
                .whenCompleteAsync(
                        (all, error) -> {
                            vertx.cancelTimer(timer);
                            onWritten.run();
                            due.complete(true);
                        },
                        loop);
        return due;
    }

    /** One request's response, as it is filled in. */
    private final class Answer {
        private final Request request;
        private final SocketAddress client;
        private final short acks;
        private final ProduceResponseData response = new ProduceResponseData();
        private final List<ProducedBatch> batches = new ArrayList<>();

        /** The part of the response for each of the batches. */
        private final List<PartitionProduceResponse> slots = new ArrayList<>();

        private long heldBytes;
        private boolean refused;

        Answer(Request request, SocketAddress client, short acks) {
            this.request = request;
            this.client = client;
            this.acks = acks;
        }

        void read(TopicProduceData topic, BatchReader.Envelope envelope) {
            TopicProduceResponse part = new TopicProduceResponse().setName(topic.name());
            response.responses().add(part);
            for (PartitionProduceData partition : topic.partitionData()) {
                PartitionProduceResponse slot = new PartitionProduceResponse()
                        .setIndex(partition.index())
                        .setLogStartOffset(0);
                part.partitionResponses().add(slot);
                heldBytes += SLOT_BYTES;
                try {
                    checkRequest();
                    ProducedBatch batch = reader.read(topic.name(), partition, envelope);
                    heldBytes += batch.messages().memoryBytes();
                    batches.add(batch);
                    slots.add(slot);
                } catch (RuntimeException e) {
                    refuse(slot, topic.name(), Rejection.of(e));
                }
            }
        }

        private void checkRequest() {
            if (acks < -1 || acks > 1) {
                throw new Rejection(Errors.INVALID_REQUIRED_ACKS, "acks must be 0, 1 or all");
            }
            if (heldBytes > Memory.MAX_REQUEST_BYTES) {
                throw new Rejection(
                        Rejection.NOT_NOW, "the request's earlier batches take all the memory that it may have");
            }
        }

        CompletableFuture<Reply> store(int timeoutMillis) {
            List<CompletableFuture<Long>> offsets = new ArrayList<>(batches.size());
            batches.forEach(batch -> offsets.add(writer.write(batch)));
            Runnable repay = request.share.overdraw(Math.toIntExact(heldBytes));
            return await(offsets, acks == 0 ? 0 : timeoutMillis, repay).thenApply(due -> reply(offsets));
        }

        private Reply reply(List<CompletableFuture<Long>> offsets) {
            for (int i = 0; i < offsets.size(); i++) {
                try {
                    if (!offsets.get(i).isDone()) {
                        throw new Rejection(
                                Errors.REQUEST_TIMED_OUT, "the disk has not synced within the request's timeout");
                    }
                    slots.get(i).setBaseOffset(offsets.get(i).join());
                } catch (Rejection | CompletionException e) {
                    refuse(slots.get(i), batches.get(i).messages().topic(), Rejection.of(e));
                }
            }
            return reply();
        }

        Reply reply() {
            if (acks == 0) {
                return refused ? Reply.HANG_UP : Reply.NONE;
            }
            return request.version < OLDEST_GENERATED ? oldReply() : request.reply(response);
        }

        private void refuse(PartitionProduceResponse slot, String topic, Rejection rejection) {
            refused = true;
            slot.setErrorCode(rejection.error.code())
                    .setErrorMessage(rejection.reason())
                    .setBaseOffset(ProducedBatch.NO_OFFSET);
            if (rejection.record != Rejection.WHOLE_BATCH) {
                slot.recordErrors()
                        .add(new BatchIndexAndErrorMessage()
                                .setBatchIndex(rejection.record)
                                .setBatchIndexErrorMessage(rejection.reason()));
            }
            complaints.about(client, "topic " + Text.quote(topic) + ": " + rejection.reason());
        }

        private Reply oldReply() {
            ByteWriter out = new ByteWriter().fixed(request.correlationId(), Integer.BYTES);
            out.fixed(response.responses().size(), Integer.BYTES);
            for (TopicProduceResponse topic : response.responses()) {
                byte[] name = topic.name().getBytes(UTF_8);
                out.fixed(name.length, Short.BYTES).raw(name);
                out.fixed(topic.partitionResponses().size(), Integer.BYTES);
                for (PartitionProduceResponse slot : topic.partitionResponses()) {
                    out.fixed(slot.index(), Integer.BYTES)
                            .fixed(slot.errorCode(), Short.BYTES)
                            .fixed(slot.baseOffset(), Long.BYTES);
                    if (request.version >= 2) {
                        out.fixed(slot.logAppendTimeMs(), Long.BYTES);
                    }
                }
            }
            if (request.version >= 1) {
                out.fixed(response.throttleTimeMs(), Integer.BYTES);
            }
            return Reply.of(ByteBuffer.wrap(out.array(), 0, out.size()));
        }
    }
}
