package dev.sluice.server.kafka.group;

import dev.sluice.subscription.Subscription;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/**
 * Writes one group's offsets. All partitions of a topic share one record, so only one write is under way at a time, and
 * all changes that arrive meanwhile go into the next.
 */
final class OffsetWriter {
    private record Job<T>(Function<OffsetChanges, T> change, CompletableFuture<T> result) {
        /** Returns what completes the result once the change is synced. */
        Runnable apply(OffsetChanges changes) {
            T value = change.apply(changes);
            return () -> result.complete(value);
        }
    }

    private final Subscription subscription;
    private final GroupContext context;
    private final Runnable onIdle;

    /** The topics that are being scanned. */
    private final Set<String> scanning = new HashSet<>();

    private List<Job<?>> waiting = new ArrayList<>();
    private boolean isWriting;

    OffsetWriter(Subscription subscription, GroupContext context, Runnable onIdle) {
        this.subscription = subscription;
        this.context = context;
        this.onIdle = onIdle;
    }

    boolean isIdle() {
        return !isWriting && scanning.isEmpty();
    }

    /** The future completes on the event loop, with the change's result, once the change is synced. */
    <T> CompletableFuture<T> write(Function<OffsetChanges, T> change) {
        Job<T> job = new Job<>(change, new CompletableFuture<>());
        waiting.add(job);
        if (!isWriting) {
            writeWaiting();
        }
        return job.result;
    }

    private void writeWaiting() {
        List<Job<?>> jobs = waiting;
        waiting = new ArrayList<>();
        isWriting = true;
        List<Runnable> answers = new ArrayList<>();
        CompletableFuture<Map<String, CommittedOffsets>> saved;
        try {
            OffsetChanges changes = new OffsetChanges(context.offsets(), subscription);
            jobs.forEach(job -> answers.add(job.apply(changes)));
            saved = changes.save();
        } catch (RuntimeException e) {
            saved = CompletableFuture.failedFuture(e);
        }
        var unused = saved.whenCompleteAsync(
                (offsets, failure) -> {
                    if (failure == null) {
                        answers.forEach(Runnable::run);
                        offsets.forEach(this::onSaved);
                    } else {
                        jobs.forEach(job -> job.result.completeExceptionally(failure));
                    }
                    onWritten();
                },
                context.eventLoop());
    }

    private void onWritten() {
        isWriting = false;
        if (waiting.isEmpty()) {
            onIdle.run();
        } else {
            writeWaiting();
        }
    }

    private void onSaved(String topic, CommittedOffsets offsets) {

        if (offsets.needsScan()) {
            scan(topic, offsets);
        }
    }

    /**
     * A partition without new records keeps its offset, and would hold the log for ever. So after a commit, the
     * position moves on to the first record that is still unread. */
    void scan(String topic, CommittedOffsets scanned) {
        if (!scanning.add(topic)) {
            return;
        }
        var unused = context.logs()
                .firstUnread(topic, scanned.position(), scanned.offsets())
                .thenCompose(firstUnread -> write(changes -> {
                    // From here on, a saved change starts another scan.
                    scanning.remove(topic);
                    changes.advance(topic, firstUnread, scanned);
                    return true;
                }))
                .exceptionally(failure -> {
                    scanning.remove(topic);
                    context.unscanned().add(subscription);
                    onIdle.run();
                    return false;
                });
    }
}
