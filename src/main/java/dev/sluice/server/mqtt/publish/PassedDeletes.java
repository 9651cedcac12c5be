package dev.sluice.server.mqtt.publish;

import com.google.common.hash.Hashing;
import dev.sluice.message.Message;
import dev.sluice.mqtt.source.RetainedMessages;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The latest deletes of retained messages that may have passed waiting messages. A message that arrived before such a
 * delete is still stored, but must not become the retained one. Confined to the writer thread.
 */
final class PassedDeletes {
    private static final int MAX_DELETES = 10_000;

    /** When each delete arrived, by the hash of its MQTT topic, because a topic may have 64 KiB. */
    private final Map<Long, Long> arrivals = new LinkedHashMap<>();

    void addAll(List<TopicBatch.Retained> deletes) {
        for (TopicBatch.Retained delete : deletes) {
            arrivals.merge(hash(delete), delete.arrival(), Math::max);
            if (arrivals.size() > MAX_DELETES) {
                arrivals.remove(arrivals.keySet().iterator().next());
            }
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
