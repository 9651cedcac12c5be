package dev.sluice.store.log;

import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The readers that are connected to each topic. */
public final class Readers {
    private final Map<String, Set<LogReader>> byTopic = new ConcurrentHashMap<>();

    synchronized void add(String topic, LogReader reader) {
        byTopic.computeIfAbsent(topic, unused -> ConcurrentHashMap.newKeySet()).add(reader);
    }

    synchronized void remove(String topic, LogReader reader) {
        byTopic.computeIfPresent(
                topic, (unused, readers) -> readers.remove(reader) && readers.isEmpty() ? null : readers);
    }

    public Set<LogReader> of(String topic) {
        return byTopic.getOrDefault(topic, Set.of());
    }

    public void wake(String topic) {
        of(topic).forEach(LogReader::wake);
    }
}
