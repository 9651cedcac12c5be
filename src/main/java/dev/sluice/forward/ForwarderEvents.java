package dev.sluice.forward;

import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The queue of a {@link ClusterForwarder}'s thread. Any thread may add to it. The changes of one topic are coalesced
 * into one event, until that event is taken.
 */
final class ForwarderEvents {
    private static final long MAX_CHANGE_DELAY_MILLIS = 50;

    private final Consumer<String> onTopicChange;
    private final ReentrantLock lock = new ReentrantLock();
    private final Condition added = lock.newCondition();

    // Guarded by the lock.
    private final Queue<Runnable> events = new ArrayDeque<>();
    private final Set<String> changedTopics = new HashSet<>();
    private boolean changedSinceLastWait;
    private boolean wakesOnChange;

    private record TopicChange(String topic, Consumer<String> handler) implements Runnable {
        @Override
        public void run() {
            handler.accept(topic);
        }
    }

    ForwarderEvents(Consumer<String> onTopicChange) {
        this.onTopicChange = onTopicChange;
    }

    void add(Runnable event) {
        lock.lock();
        try {
            events.add(event);
            added.signal();
        } finally {
            lock.unlock();
        }
    }

    void addTopicChange(String topic) {
        lock.lock();
        try {
            if (!changedTopics.contains(topic)) {
                events.add(new TopicChange(topic, onTopicChange));
                changedTopics.add(topic);
                if (wakesOnChange) {
                    added.signal();
                }
            }
        } finally {
            lock.unlock();
        }
    }

    /**
     * Waits for an event, but for no longer than the given time.
     *
     * @param mayDelayChanges lets the changes of topics wait briefly, so that a busy sender's commits do not each wake
     *     the thread. They wait only while they keep coming, so that an idle agent sleeps.
     */
    void await(long millis, boolean mayDelayChanges) throws InterruptedException {
        lock.lockInterruptibly();
        try {
            wakesOnChange = !(mayDelayChanges && changedSinceLastWait);
            changedSinceLastWait = false;
            long nanos =
                    TimeUnit.MILLISECONDS.toNanos(wakesOnChange ? millis : Math.min(millis, MAX_CHANGE_DELAY_MILLIS));
            while (events.isEmpty() && nanos > 0) {
                nanos = added.awaitNanos(nanos);
            }
        } finally {
            lock.unlock();
        }
    }

    /** Takes the oldest event, or returns null if there is none. */
    @Nullable
    Runnable poll() {
        lock.lock();
        try {
            Runnable event = events.poll();
            if (event instanceof TopicChange change) {
                changedTopics.remove(change.topic);
                changedSinceLastWait = true;
            }
            return event;
        } finally {
            lock.unlock();
        }
    }
}
