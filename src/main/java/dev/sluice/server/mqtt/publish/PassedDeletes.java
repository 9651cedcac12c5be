package dev.sluice.server.mqtt.publish;

import com.google.common.hash.Hashing;
import dev.sluice.message.Message;
import dev.sluice.mqtt.source.RetainedMessages;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The deletes of retained messages that may have passed waiting messages. A message that arrived before such a delete
 * is still stored, but must not become the retained one. Thread-safe.
 */
final class PassedDeletes {
    private static final int MAX_DELETES = 10_000;

    /** When each delete arrived, by the hash of its MQTT topic, because a topic may have 64 KiB. */
    private final Map<Long, Long> arrivals = new ConcurrentHashMap<>();

    /** No further delete may pass then. Those that are on their way to the store are still added. */
    boolean isFull() {
        return arrivals.size() >= MAX_DELETES;
    }

    /** Forgets the deletes that have passed none of the messages that still wait. */
    void forgetUpTo(long oldestWaiting) {
        arrivals.values().removeIf(arrival -> arrival <= oldestWaiting);
    }

    void addAll(List<TopicBatch.Retained> deletes) {
        for (TopicBatch.Retained delete : deletes) {
            arrivals.merge(hash(delete), delete.arrival(), Math::max);
        }
    }

    /** Returns the messages that no later delete has passed. */
    List<Message> notDeleted(List<TopicBatch.Retained> retained) {
        List<Message> messages = new ArrayList<>(retained.size());
        for (TopicBatch.Retained each : retained) {
            if (arrivals.isEmpty() || arrivals.getOrDefault(hash(each), 0L) <= each.arrival()) {
                messages.add(each.message());
            }
        }
        return messages;
    }

    private static long hash(TopicBatch.Retained retained) {
        return Hashing.sipHash24()
                .hashBytes(RetainedMessages.mqttTopic(retained.message()))
                .asLong();
    }
}
