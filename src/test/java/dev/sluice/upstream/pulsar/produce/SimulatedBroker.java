package dev.sluice.upstream.pulsar.produce;

import dev.sluice.upstream.pulsar.client.Entry;
import dev.sluice.upstream.pulsar.client.ProducerHandle.Answer;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.apache.pulsar.common.api.proto.SingleMessageMetadata;

/**
 * One topic at a broker: its size limit, de-duplication and slow storage, in the order in which Pulsar applies them.
 */
final class SimulatedBroker {
    /** A producer name on one partition. */
    record Source(int partition, String name) {}

    private record Write(Source source, List<Long> sequenceIds, long lastSequenceId, Consumer<Answer> answer) {}

    final Map<Integer, List<Long>> stored = new TreeMap<>();
    int partitions;
    int sizeLimit = Integer.MAX_VALUE;
    boolean deduplicates = true;
    int storedMarkers;

    private final Map<Source, Long> received = new HashMap<>();
    private final Map<Source, Long> persisted = new HashMap<>();
    private final Queue<Write> unpersisted = new ArrayDeque<>();

    long lastSequenceId(Source source) {
        return deduplicates ? received.getOrDefault(source, -1L) : -1;
    }

    /** The answer is null if the broker cannot tell yet whether the entry is a duplicate. */
    void receive(Source source, Entry entry, Consumer<Answer> answer) {
        long first = entry.metadata().getSequenceId();
        if (entry.bytes() > sizeLimit) {
            answer.accept(Answer.TOO_LARGE);
        } else if (first <= lastSequenceId(source)) {
            answer.accept(first <= persisted.getOrDefault(source, -1L) ? Answer.DUPLICATE : null);
        } else {
            received.put(source, entry.lastSequenceId());
            unpersisted.add(new Write(source, sequenceIds(entry), entry.lastSequenceId(), answer));
        }
    }

    private static List<Long> sequenceIds(Entry entry) {
        if (entry.metadata().hasMarkerType()) {
            return List.of();
        }
        if (!entry.metadata().hasNumMessagesInBatch()) {
            return List.of(entry.metadata().getSequenceId());
        }
        List<Long> ids = new ArrayList<>();
        for (ByteBuf payload = Unpooled.wrappedBuffer(entry.payload()); payload.isReadable(); ) {
            SingleMessageMetadata message = new SingleMessageMetadata();
            message.parseFrom(payload, payload.readInt());
            payload.skipBytes(message.getPayloadSize());
            ids.add(message.getSequenceId());
        }
        return ids;
    }

    boolean hasUnpersisted(Source source) {
        return unpersisted.stream().anyMatch(write -> write.source.equals(source));
    }

    void persist(int maxEntries) {
        for (int i = 0; i < maxEntries && !unpersisted.isEmpty(); i++) {
            Write write = unpersisted.remove();
            stored.computeIfAbsent(write.source.partition, unused -> new ArrayList<>())
                    .addAll(write.sequenceIds);
            persisted.put(write.source, write.lastSequenceId);
            storedMarkers += write.sequenceIds.isEmpty() ? 1 : 0;
            write.answer.accept(Answer.STORED);
        }
    }

    /** A broker keeps no sequence ids while de-duplication is off. */
    void toggleDeduplication() {
        deduplicates = !deduplicates;
        received.clear();
        persisted.clear();
    }

    void restart() {
        unpersisted.clear();
        received.clear();
        received.putAll(persisted);
    }
}
