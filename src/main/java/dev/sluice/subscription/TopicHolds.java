package dev.sluice.subscription;

import dev.sluice.store.log.LogFollower;
import dev.sluice.store.log.LogFollowers;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * The subscriptions of one topic. However many they are, the log sees two followers: one at the lowest cursor of those
 * that declare the topic, and one at the lowest of the others. Only the writer thread changes it.
 */
final class TopicHolds {
    /** One follower, with the number of cursors at each position. */
    private final class Hold {
        private final LogFollower.Hold kind;
        private final TreeMap<Long, Integer> cursorsByPosition = new TreeMap<>();
        private @Nullable LogFollower follower;

        Hold(LogFollower.Hold kind) {
            this.kind = kind;
        }

        void count(long position, int change) {
            cursorsByPosition.merge(position, change, (count, added) -> count + added == 0 ? null : count + added);
            if (cursorsByPosition.isEmpty()) {
                Objects.requireNonNull(follower).close();
                follower = null;
            } else if (follower == null) {
                follower = followers.open(topic, kind, position);
            } else {
                follower.moveTo(cursorsByPosition.firstKey());
            }
        }

        long position() {
            return follower == null ? Long.MAX_VALUE : follower.position();
        }
    }

    final String topic;
    final Set<Subscription> subscriptions = ConcurrentHashMap.newKeySet(2);

    /** Set when a cursor is placed before all others, and so may have holes ahead of it that nothing has recorded. */
    final AtomicBoolean hasMovedBack = new AtomicBoolean();

    private final LogFollowers followers;
    private final Hold backlog = new Hold(LogFollower.Hold.BACKLOG);
    private final Hold evictable = new Hold(LogFollower.Hold.EVICTABLE);
    private volatile long lowest = Long.MAX_VALUE;

    TopicHolds(LogFollowers followers, String topic) {
        this.followers = followers;
        this.topic = topic;
    }

    void hold(long position, boolean declared) {
        boolean isLowest = position < lowest;
        count(position, declared, 1);
        if (isLowest) {
            hasMovedBack.set(true);
        }
    }

    void release(long position, boolean declared) {
        count(position, declared, -1);
    }

    private void count(long position, boolean declared, int change) {
        (declared ? backlog : evictable).count(position, change);
        lowest = Math.min(backlog.position(), evictable.position());
    }

    /** Returns the first position that any of the subscriptions needs. */
    long lowest() {
        return lowest;
    }
}
