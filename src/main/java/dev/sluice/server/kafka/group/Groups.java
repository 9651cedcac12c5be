package dev.sluice.server.kafka.group;

import dev.sluice.server.access.Client;
import dev.sluice.server.kafka.protocol.ApiErrorException;
import dev.sluice.store.disk.StoreException;
import dev.sluice.subscription.Subscription;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** Finds the subscription and the members of a group for a client, and checks the client's rights. */
final class Groups {
    private final GroupContext context;
    private final Map<Subscription, ActiveGroup> active = new HashMap<>();

    Groups(GroupContext context) {
        this.context = context;
    }

    /** Returns null if the group does not exist. Throws if the client may not use it. */
    @Nullable
    Subscription find(String groupId, Client client) {
        checkConsumer(client);
        Subscription subscription = context.subscriptions().find(groupId);
        if (subscription == null || subscription.isSession()) {
            return null;
        }
        subscription.checkUsableBy(client.subscriber());
        Set<String> topics = subscription.cursors().keySet();
        if (!isOwner(client, subscription)
                && !topics.isEmpty()
                && topics.stream().noneMatch(client::mayRead)) {
            throw forbidden(client, "may read none of its topics");
        }
        return subscription;
    }

    /** Like {@link #find}, for a request that shows or deletes the group as a whole. */
    @Nullable
    Subscription findToManage(String groupId, Client client) {
        Subscription subscription = find(groupId, client);
        if (subscription != null && !mayManage(client, subscription)) {
            throw forbidden(client, "may not read all of its topics");
        }
        return subscription;
    }

    Stream<Subscription> list(Client client) {
        checkConsumer(client);
        return context.subscriptions().all().stream()
                .filter(subscription -> !subscription.isSession() && mayManage(client, subscription));
    }

    /** Runs an action on the event loop, once the group exists. For an existing group, it runs at once. */
    <T> CompletableFuture<T> open(String groupId, Client client, Function<Subscription, CompletableFuture<T>> action) {
        Subscription existing = find(groupId, client);
        return existing != null
                ? action.apply(existing)
                : context.subscriptions()
                        .open(groupId, client.subscriber())
                        .whenCompleteAsync((opened, failure) -> {}, context.eventLoop())
                        .thenCompose(action);
    }

    /** Returns null if the group has no members. */
    @Nullable
    ActiveGroup activeGroup(@Nullable Subscription subscription) {
        return active.get(subscription);
    }

    /** The caller must pass a request or a write to the result at once, which then removes itself when it is unused. */
    ActiveGroup activate(Subscription subscription) {
        return active.computeIfAbsent(
                subscription,
                unused -> new ActiveGroup(subscription, context, group -> active.remove(subscription, group)));
    }

    Stream<ActiveGroup> activeGroups() {
        return active.values().stream();
    }

    /**
     * A consumer that has read everything may never commit again, while a full store waits for its position to move.
     */
    void resumeScans() {
        for (Subscription subscription : List.copyOf(context.unscanned())) {
            context.unscanned().remove(subscription);
            try {
                subscription.cursors().keySet().forEach(topic -> resumeScan(subscription, topic));
            } catch (StoreException e) {
                // The store reports its own failures.
                context.unscanned().add(subscription);
            }
        }
    }

    private void resumeScan(Subscription subscription, String topic) {
        CommittedOffsets offsets =
                context.offsets().partitions(topic) > 1 ? context.offsets().read(subscription, topic) : null;
        if (offsets != null && offsets.needsScan()) {
            activate(subscription).offsets.scan(topic, offsets);
        }
    }

    static void checkConsumer(Client client) {
        if (client.isRestricted() && client.read().isEmpty()) {
            throw forbidden(client, "may not read any topic");
        }
    }

    private static boolean mayManage(Client client, Subscription subscription) {
        return subscription.isUsableBy(client.subscriber())
                && (isOwner(client, subscription)
                        || subscription.cursors().keySet().stream().allMatch(client::mayRead));
    }

    private static boolean isOwner(Client client, Subscription subscription) {
        return !client.isRestricted() || client.name().equals(subscription.owner());
    }

    private static ApiErrorException forbidden(Client client, String problem) {
        return new ApiErrorException(
                Errors.GROUP_AUTHORIZATION_FAILED,
                client + " " + problem + "; see sluice.client." + client.name() + ".read");
    }
}
