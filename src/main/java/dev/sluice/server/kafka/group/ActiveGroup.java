package dev.sluice.server.kafka.group;

import dev.sluice.config.Settings;
import dev.sluice.runtime.Registration;
import dev.sluice.runtime.TimeSource;
import dev.sluice.subscription.Subscription;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Connects a {@link ClassicGroup} to its subscription and to a timer, for as long as it has members or writes. */
final class ActiveGroup {
    /** The names that kafka-console-consumer makes up for a single run. */
    private static final Pattern CONSOLE_GROUP = Pattern.compile("console-consumer-\\d+");

    final Subscription subscription;
    final ClassicGroup rebalances;
    final OffsetWriter offsets;
    final MissedRanges missed;

    private final GroupContext context;
    private final Consumer<ActiveGroup> onUnused;

    /** Keeps the subscription from expiring, and from being reset or deleted, while the group has members. */
    private @Nullable Registration attachment;

    /** The settings under which the members were last checked. */
    private Settings settings;

    private long timer = -1;
    private long timerDueMillis = ClassicGroup.NEVER;

    ActiveGroup(Subscription subscription, GroupContext context, Consumer<ActiveGroup> onUnused) {
        this.subscription = subscription;
        this.context = context;
        this.onUnused = onUnused;
        this.missed = new MissedRanges(subscription);
        this.settings = context.settings().get();
        this.rebalances = new ClassicGroup(UUID::randomUUID, context.memory().new Share());
        this.offsets = new OffsetWriter(subscription, context, this::review);
    }

    /** Applies a request that may change the members. The function gets the time. */
    <T> T change(LongFunction<T> request) {
        try {
            removeMembersIfPartitionsWereRemoved();
            return request.apply(now());
        } finally {
            review();
        }
    }

    /**
     * A removed partition's records move to partition 0, whose consumer may be beyond them already. That consumer must
     * not commit its offset, and has to ask anew where to read.
     */
    private void removeMembersIfPartitionsWereRemoved() {
        Settings before = settings;
        settings = context.settings().get();
        if (!settings.equals(before)
                && subscription.cursors().keySet().stream()
                        .anyMatch(topic -> settings.topic(topic).advertisedPartitions()
                                < before.topic(topic).advertisedPartitions())) {
            rebalances.removeMembers(now());
        }
    }

    static long now() {
        return TimeSource.SYSTEM.monotonic();
    }

    boolean hasMembers() {
        return rebalances.state() != ClassicGroup.State.EMPTY;
    }

    boolean hasMember(String topic, String clientId, String host) {
        return rebalances.members().stream()
                .anyMatch(member -> member.joined.isFrom(clientId, host)
                        && member.joined.topics().contains(topic));
    }

    private void review() {
        if (subscription.isDeleted()) {
            rebalances.removeMembers(now());
        }
        rebalances.expire(now());
        if (hasMembers() && attachment == null) {
            attachment = subscription.attach(false, () -> context.eventLoop().execute(this::review));
        } else if (!hasMembers() && attachment != null) {
            attachment.close();
            attachment = null;
            deleteIfMadeUp();
        }
        schedule(rebalances.nextDeadlineMillis());
        if (rebalances.isUnused() && offsets.isIdle()) {
            close();
            onUnused.accept(this);
        }
    }

    /** Each look at a topic with the console consumer would otherwise hold that topic for a week. */
    private void deleteIfMadeUp() {
        if (CONSOLE_GROUP.matcher(subscription.name()).matches() && !subscription.isDeclared()) {
            var unused = offsets.write(OffsetChanges::hasCommits)
                    .thenCompose(hasCommits -> hasCommits
                            ? CompletableFuture.completedFuture(true)
                            : subscription.delete().thenApply(done -> true));
        }
    }

    /** Heartbeats only postpone deadlines, so they leave the timer alone, and it may fire early. */
    private void schedule(long dueMillis) {
        if (dueMillis < timerDueMillis) {
            close();
            timerDueMillis = dueMillis;
            timer = context.vertx().setTimer(Math.max(1, dueMillis - now()), unused -> {
                timerDueMillis = ClassicGroup.NEVER;
                review();
            });
        }
    }

    void close() {
        context.vertx().cancelTimer(timer);
        timerDueMillis = ClassicGroup.NEVER;
    }
}
