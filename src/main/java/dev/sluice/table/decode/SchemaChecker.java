package dev.sluice.table.decode;

import dev.sluice.config.TableSettings;
import dev.sluice.upstream.Traffic;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Compares the schemas that have been used with the registry's, since a registry that is set up anew gives its ids to
 * other schemas. A check follows each use: within a minute, or urgently if there is a sign of a change. Both kinds of
 * check have a daily allowance of traffic, and wait while that is spent. Thread-safe.
 */
final class SchemaChecker {
    static final CompletableFuture<?> DONE = CompletableFuture.completedFuture(true);

    private static final long INTERVAL_MILLIS = TimeUnit.MINUTES.toMillis(1);
    private static final long LONG_PAUSE_MILLIS = TimeUnit.HOURS.toMillis(1);

    /** A topic may be full of messages that match no schema. */
    private static final long SUSPICION_INTERVAL_MILLIS = TimeUnit.MINUTES.toMillis(10);

    /** A table that loads its topic fetches many schemas in a row, which is no reason to check the first of them. */
    private static final long JUST_FETCHED_MILLIS = 10_000;

    private static final long NEVER = Long.MIN_VALUE / 2;

    private static final class UsedSchema {
        final String id;

        /** A table that has used the schema since the last check began, or null if no further check is needed. */
        @Nullable
        TableSettings user;

        /** The end of the running or next check, if that is urgent. */
        @Nullable
        CompletableFuture<Boolean> urgent;

        boolean isBeingChecked;
        long checkedAt = NEVER;
        long suspectedAt = NEVER;
        long retryAt = NEVER;

        UsedSchema(String id) {
            this.id = id;
        }

        boolean isIdle() {
            return user == null && !isBeingChecked;
        }
    }

    /** A token bucket that may be overdrawn, since the size of a check is known only afterwards. */
    private static final class Allowance {
        private final long bytesPerDay;
        private final long burstMillis;
        long availableAt = NEVER;

        Allowance(long bytesPerDay, long burstHours) {
            this.bytesPerDay = bytesPerDay;
            this.burstMillis = TimeUnit.HOURS.toMillis(burstHours);
        }

        void spend(long bytes, long now) {
            availableAt = Math.max(availableAt, now - burstMillis) + bytes * TimeUnit.DAYS.toMillis(1) / bytesPerDay;
        }
    }

    private final Schemas schemas;
    private final LongSupplier clock;
    private final Function<TableSettings, Traffic> trafficOf;

    // Guarded by this.
    private final Map<String, UsedSchema> byId = new HashMap<>();
    private final Allowance routineChecks = new Allowance(300_000, 2);
    private final Allowance urgentChecks = new Allowance(200_000, 6);
    private @Nullable ScheduledFuture<?> nextRun;

    SchemaChecker(Schemas schemas, LongSupplier clock, Function<TableSettings, Traffic> trafficOf) {
        this.schemas = schemas;
        this.clock = clock;
        this.trafficOf = trafficOf;
    }

    /** Plans a check. Returns its end if it is urgent, so that reads can wait for its result. */
    synchronized CompletableFuture<?> onUse(String id, TableSettings table) {
        UsedSchema schema = byId.computeIfAbsent(id, UsedSchema::new);
        if (schema.user == null) {
            schema.user = table;
            if (clock.getAsLong() - schema.checkedAt >= LONG_PAUSE_MILLIS) {
                makeUrgent(schema);
            }
            plan();
        }
        return endOfUrgentCheck(schema);
    }

    /** Follows {@link #onUse} for a message that does not match the schema, and returns the same. */
    synchronized CompletableFuture<?> onMismatch(String id) {
        UsedSchema schema = byId.get(id);
        if (schema == null) {
            return DONE;
        }
        if (suspect(schema)) {
            plan();
        }
        return endOfUrgentCheck(schema);
    }

    /** @param isNew whether the store had no schema with this id, or another one */
    synchronized void onFetched(String id, boolean isNew) {
        long now = clock.getAsLong();
        byId.computeIfAbsent(id, UsedSchema::new).checkedAt = now;
        if (isNew) {
            byId.values().stream()
                    .filter(other -> now - other.checkedAt >= JUST_FETCHED_MILLIS)
                    .forEach(this::suspect);
        }
        plan();
    }

    /** The settings may now name another registry. */
    synchronized void onReload() {
        byId.values().removeIf(UsedSchema::isIdle);
        for (UsedSchema schema : byId.values()) {
            schema.retryAt = NEVER;
            makeUrgent(schema);
        }
        plan();
    }

    private boolean suspect(UsedSchema schema) {
        long now = clock.getAsLong();
        if (schema.isIdle() || now - schema.suspectedAt < SUSPICION_INTERVAL_MILLIS) {
            return false;
        }
        schema.suspectedAt = now;
        makeUrgent(schema);
        return true;
    }

    private static void makeUrgent(UsedSchema schema) {
        if (schema.urgent == null) {
            schema.urgent = SchemaRetrier.newAwaitedAttempt();
        }
    }

    private CompletableFuture<?> endOfUrgentCheck(UsedSchema schema) {
        CompletableFuture<?> end = schema.urgent;
        return end != null && !schemas.isUnreachable() && (schema.isBeingChecked || dueAt(schema) <= clock.getAsLong())
                ? end
                : DONE;
    }

    private long dueAt(UsedSchema schema) {
        long routine = Math.max(schema.checkedAt + INTERVAL_MILLIS, routineChecks.availableAt);
        return Math.max(schema.retryAt, schema.urgent == null ? routine : Math.min(routine, urgentChecks.availableAt));
    }

    /** Of those that wait for the same allowance, the one with the oldest check is first. */
    private Optional<UsedSchema> next() {
        return byId.values().stream()
                .filter(schema -> schema.user != null)
                .min(Comparator.comparingLong(this::dueAt).thenComparingLong(schema -> schema.checkedAt));
    }

    private void plan() {
        long now = clock.getAsLong();
        byId.values().removeIf(schema -> schema.isIdle() && now - schema.checkedAt >= LONG_PAUSE_MILLIS);
        if (nextRun != null) {
            nextRun.cancel(false);
        }
        nextRun = next().map(schema -> schemas.schedule(Math.max(0, dueAt(schema) - now), this::run))
                .orElse(null);
    }

    private void run() {
        UsedSchema schema;
        TableSettings user;
        boolean isUrgent;
        Allowance allowance;
        synchronized (this) {
            long now = clock.getAsLong();
            schema = next().filter(first -> dueAt(first) <= now).orElse(null);
            if (schema == null) {
                plan();
                return;
            }
            user = Objects.requireNonNull(schema.user);
            isUrgent = schema.urgent != null;
            allowance = isUrgent && urgentChecks.availableAt <= now ? urgentChecks : routineChecks;
            schema.user = null;
            schema.isBeingChecked = true;
            schema.checkedAt = now;
        }
        boolean isAnswered = false;
        Traffic traffic = new Traffic(trafficOf.apply(user));
        try {
            Schemas.Failure failure = schemas.fetch(schema.id, traffic);
            // If the registry lacks the schema, only a later message can have been written with a new one.
            isAnswered = failure == null || (failure.scope().isTopic() && traffic.sent() > 0);
        } finally {
            CompletableFuture<Boolean> ended;
            synchronized (this) {
                allowance.spend(traffic.sent() + traffic.received(), clock.getAsLong());
                ended = finish(schema, isUrgent, isAnswered ? null : user);
            }
            // The waiting reads go on in this call, and must not hold the lock that decoding needs.
            if (ended != null) {
                ended.complete(true);
            }
        }
    }

    /** Returns the end of the urgent check that is now over, if any. */
    private @Nullable CompletableFuture<Boolean> finish(
            UsedSchema schema, boolean wasUrgent, @Nullable TableSettings retryFor) {
        schema.isBeingChecked = false;
        CompletableFuture<Boolean> ended = wasUrgent || schema.user == null ? schema.urgent : null;
        if (ended != null) {
            schema.urgent = null;
        }
        if (retryFor != null) {
            schema.user = retryFor;
            schema.retryAt = clock.getAsLong() + INTERVAL_MILLIS;
        }
        plan();
        return ended;
    }
}
