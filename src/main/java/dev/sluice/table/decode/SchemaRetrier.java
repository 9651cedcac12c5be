package dev.sluice.table.decode;

import dev.sluice.config.TableSettings;
import dev.sluice.runtime.MemoryBudget;
import dev.sluice.runtime.MemoryPool;
import dev.sluice.runtime.Registration;
import dev.sluice.runtime.Supervisor;
import dev.sluice.runtime.TaskHealth;
import dev.sluice.runtime.TimeSource;
import dev.sluice.store.state.Row;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * Goes through a table's waiting messages on the schemas' thread, fetches their schemas, and hands the decoded messages
 * to the table. One such pass is scheduled whenever a message waits. Thread-safe.
 */
final class SchemaRetrier implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(SchemaRetrier.class);
    private static final long PAGE_BYTES = 512 << 10;
    private static final long MAX_READ_DELAY_MILLIS = 3_000;
    private static final long STORE_RETRY_MILLIS = 2_000;

    /** Passes that achieve nothing may take one part in this many of the time. */
    private static final int IDLE_PASS_TIME_PARTS = 20;

    private final TableSettings settings;
    private final Schemas schemas;
    private final MessageDecoder decoder;
    private final MemoryBudget memory;
    private final Supplier<WaitingMessages> waiting;
    private final RefusalLimiter refusals = new RefusalLimiter();

    /** What the last pass could not get past, or null if it left no message waiting. */
    private volatile @Nullable String failure;

    private volatile CompletableFuture<Boolean> firstAttempt = CompletableFuture.completedFuture(true);

    // Guarded by this. Times are on the monotonic clock.
    private TableDecoder.@Nullable Target table;
    private @Nullable TaskHealth health;
    private Registration retries = () -> {};
    private @Nullable ScheduledFuture<?> nextPass;
    private long nextPassAt = Long.MAX_VALUE;
    private long notBefore = Long.MIN_VALUE;
    private boolean nextPassIsAwaited;

    SchemaRetrier(
            TableSettings settings,
            Schemas schemas,
            MessageDecoder decoder,
            MemoryBudget memory,
            Supplier<WaitingMessages> waiting) {
        this.settings = settings;
        this.schemas = schemas;
        this.decoder = decoder;
        this.memory = memory;
        this.waiting = waiting;
    }

    synchronized void start(TableDecoder.Target target) {
        table = target;
        health = Supervisor.global().nonVital("Decoding for table " + settings.name());
        retries = schemas.onRetry(this::scheduleNow);
        scheduleNow();
    }

    String reason() {
        return Objects.requireNonNullElse(failure, "messages wait for their schemas, which are being fetched");
    }

    CompletableFuture<?> firstAttempt() {
        return firstAttempt;
    }

    /** @param isFirst whether no message was waiting until now, so that an earlier failure no longer applies */
    synchronized void onWaiting(Row message, boolean isFirst) {
        if (isFirst) {
            refusals.reset();
        }
        String id = decoder.missingSchema(message.message());
        Schemas.Failure recent = id == null ? null : schemas.failureOf(id);
        if (id != null && !schemas.hasRefused(id)) {
            refusals.addNew(id);
        }
        if (isFirst) {
            failure = id == null || recent == null ? null : describe(id, recent);
        }
        if (failure == null) {
            // The table was not stale until now, and most often it need never be.
            awaitNextPass();
        } else {
            schedule(Math.max(notBefore, recent == null ? now() : recent.retryAt()));
        }
    }

    CompletableFuture<?> retryNow() {
        if (waiting.get().count() > 0) {
            schemas.retryNow();
            awaitNextPass();
        }
        return firstAttempt;
    }

    private synchronized void awaitNextPass() {
        if (!nextPassIsAwaited && table != null) {
            nextPassIsAwaited = true;
            firstAttempt = newAwaitedAttempt();
            schedule(now());
        }
    }

    /** Returns a future for reads to wait on, which ends by itself if the registry takes too long. */
    static CompletableFuture<Boolean> newAwaitedAttempt() {
        return new CompletableFuture<Boolean>().completeOnTimeout(false, MAX_READ_DELAY_MILLIS, TimeUnit.MILLISECONDS);
    }

    private void scheduleNow() {
        refusals.reset();
        if (waiting.get().count() > 0) {
            schedule(now());
        }
    }

    private synchronized void schedule(long time) {
        if (time < nextPassAt && table != null) {
            if (nextPass != null) {
                nextPass.cancel(false);
            }
            nextPassAt = time;
            nextPass = schemas.schedule(time - now(), this::run);
        }
    }

    private void run() {
        TableDecoder.Target target;
        TaskHealth task;
        CompletableFuture<Boolean> awaited;
        synchronized (this) {
            target = table;
            task = health;
            awaited = firstAttempt;
            nextPassIsAwaited = false;
            nextPassAt = Long.MAX_VALUE;
        }
        if (target == null || task == null) {
            return;
        }
        try {
            new Pass(target).run();
            task.succeeded();
        } catch (CancellationException | InterruptedException closed) {
            return;
        } catch (RuntimeException | OutOfMemoryError e) {
            task.failed(e);
            schedule(now() + STORE_RETRY_MILLIS);
        } finally {
            awaited.complete(true);
        }
    }

    private final class Pass {
        private final TableDecoder.Target target;
        private final WaitingMessages messages = waiting.get();
        private final List<TableDecoder.Retried> decoded = new ArrayList<>();
        private final long pausedUntil = refusals.pausedUntil();
        private final boolean isPaused = pausedUntil > now();
        private long decodedBytes;
        private boolean hasApplied;
        private long fetchMillis;
        private @Nullable String obstacle;
        private long retryAt = Long.MAX_VALUE;

        Pass(TableDecoder.Target target) {
            this.target = target;
        }

        void run() throws InterruptedException {
            if (messages.hasUnsavedChanges()) {
                target.save();
            }
            long start = now();
            MemoryPool.Reservation pages = memory.tables().charge(2 * PAGE_BYTES);
            try (pages) {
                List<Row> page = messages.page(null, PAGE_BYTES);
                while (!page.isEmpty() && retryAll(page)) {
                    page = messages.page(page.get(page.size() - 1).key(), PAGE_BYTES);
                }
            }
            messages.correctCount();
            finish(hasApplied ? 0 : now() - start - fetchMillis);
            // This reports the table's new freshness.
            var unused = target.apply(messages, List.of());
        }

        /** Returns false if the store has no room. */
        private boolean retryAll(List<Row> page) throws InterruptedException {
            for (Row message : page) {
                retry(message);
                if (decodedBytes >= PAGE_BYTES && !applyDecoded()) {
                    return false;
                }
            }
            return applyDecoded();
        }

        private void retry(Row message) throws InterruptedException {
            String id = decoder.missingSchema(message.message());
            if (id != null && isPaused && !refusals.isNew(id)) {
                block(reason(), pausedUntil);
                return;
            }
            // Twice at most: for the key and for the value.
            for (int part = 0; part < 2 && id != null && fetch(id); part++) {
                id = decoder.missingSchema(message.message());
            }
            MemoryPool.Reservation copies = memory.reserveForStep(3 * message.heapBytes());
            try (copies) {
                Row row = decoder.decode(message, null);
                if (row == null || !row.isWaiting() || !Arrays.equals(row.key(), message.key())) {
                    decoded.add(new TableDecoder.Retried(message, row));
                    decodedBytes += row == null ? 0 : row.heapBytes();
                } else if (obstacle == null) {
                    // The schema was there a moment ago, and has been evicted before it was stored.
                    block("messages wait for their schemas", now() + STORE_RETRY_MILLIS);
                }
            }
        }

        private boolean fetch(String id) {
            long start = now();
            boolean isRequested = schemas.failureOf(id) == null;
            Schemas.Failure failed = schemas.fetch(id, settings);
            if (failed == null || failed.scope().isTopic()) {
                refusals.onAnswer(id, isRequested && failed != null, start);
            }
            fetchMillis += now() - start;
            if (failed != null) {
                block(describe(id, failed), failed.retryAt());
            }
            return failed == null;
        }

        private boolean applyDecoded() {
            if (decoded.isEmpty()) {
                return true;
            }
            Optional<String> noRoom = target.apply(messages, decoded);
            noRoom.ifPresent(reason -> block("messages wait to be decoded: " + reason, now() + STORE_RETRY_MILLIS));
            hasApplied |= noRoom.isEmpty();
            decoded.clear();
            decodedBytes = 0;
            return noRoom.isEmpty();
        }

        private void block(String reason, long until) {
            obstacle = obstacle == null ? reason : obstacle;
            retryAt = Math.min(retryAt, until);
        }

        private void finish(long wastedMillis) {
            synchronized (SchemaRetrier.this) {
                if (obstacle != null && failure == null) {
                    LOG.warnf("Table %s is stale: %s", settings.name(), obstacle);
                } else if (obstacle == null && failure != null) {
                    LOG.infof("Table %s no longer waits for a schema", settings.name());
                }
                failure = obstacle;
                notBefore = now() + wastedMillis * IDLE_PASS_TIME_PARTS;
                schedule(Math.max(notBefore, retryAt));
            }
        }
    }

    private static String describe(String id, Schemas.Failure failure) {
        return "messages wait for schema " + Schemas.nameOf(id) + ": " + failure.reason();
    }

    private static long now() {
        return TimeSource.SYSTEM.monotonic();
    }

    @Override
    public synchronized void close() {
        table = null;
        retries.close();
        firstAttempt.complete(false);
        if (health != null) {
            health.close();
        }
    }
}
