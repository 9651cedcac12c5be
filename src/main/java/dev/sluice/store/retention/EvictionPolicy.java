package dev.sluice.store.retention;

import dev.sluice.config.LiveSettings;
import dev.sluice.store.disk.DiskQuota;
import dev.sluice.store.log.TopicState;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Decides which retained messages are deleted early when space is low: those of the lowest priority first, and among
 * them the oldest. The smallest topics are spared, since deleting their messages would gain next to nothing. Confined
 * to the cleaner's thread.
 */
final class EvictionPolicy {
    /** The part of the retained time span that a round evicts. It doubles after a round that freed little. */
    private static final double FIRST_FRACTION = 0.1;

    private final LiveSettings settings;
    private final DiskQuota quota;

    private volatile Set<String> spared = Set.of();
    private volatile boolean lowOnSpace;
    private double fraction = FIRST_FRACTION;

    // This round evicts up to this time at this priority, and everything at lower priorities.
    private int priority = Integer.MIN_VALUE;
    private long evictUntil;
    private long maxBytes;
    private long evictedBytes;

    EvictionPolicy(LiveSettings settings, DiskQuota quota) {
        this.settings = settings;
        this.quota = quota;
    }

    /** @param oldestRetained for each topic that retains messages, when the oldest of them was appended */
    void beginRound(long now, boolean low, Collection<TopicState> topics, Map<String, Long> oldestRetained) {
        if (!low || evictedBytes >= maxBytes / 16) {
            fraction = FIRST_FRACTION;
        } else if (priority != Integer.MIN_VALUE) {
            // The oldest messages free nothing if a cluster still needs them.
            fraction = Math.min(1, fraction * 2);
        }
        lowOnSpace = low;
        spared = low ? smallest(topics) : Set.of();
        maxBytes = Math.max(quota.capacityBytes(), quota.dataBytes()) / 16;
        evictedBytes = 0;
        List<String> candidates =
                oldestRetained.keySet().stream().filter(this::isExposed).toList();
        priority = candidates.stream().mapToInt(this::priorityOf).min().orElse(Integer.MIN_VALUE);
        long oldest = candidates.stream()
                .filter(topic -> priorityOf(topic) == priority)
                .mapToLong(oldestRetained::get)
                .min()
                .orElse(now);
        evictUntil = oldest + (long) ((now - oldest) * fraction);
    }

    /**
     * Returns the smallest topics, which together hold an eighth of the share at most. It returns none if the share is
     * nearly used up and deleting their messages would make room.
     */
    private Set<String> smallest(Collection<TopicState> topics) {
        Set<String> names = new HashSet<>();
        long bytes = 0;
        for (TopicState topic : topics.stream()
                .sorted(Comparator.comparingLong(TopicState::bytes))
                .toList()) {
            if (bytes + topic.bytes() > quota.shareBytes() / 8) {
                break;
            }
            bytes += topic.bytes();
            names.add(topic.name());
        }
        long room = quota.roomBytes();
        return room < quota.shareBytes() / 4 && room + bytes > 0 ? Set.of() : names;
    }

    /** Returns whether messages of the topic may be deleted in this round, to make room in the store. Thread-safe. */
    boolean isExposed(String topic) {
        return lowOnSpace && !spared.contains(topic);
    }

    boolean evicts(String topic, long appendedAt) {
        return isExposed(topic)
                && evictedBytes < maxBytes
                && (priorityOf(topic) < priority || (priorityOf(topic) == priority && appendedAt <= evictUntil));
    }

    void onEvicted(long bytes) {
        evictedBytes += bytes;
    }

    private int priorityOf(String topic) {
        return settings.get().topic(topic).priority();
    }
}
