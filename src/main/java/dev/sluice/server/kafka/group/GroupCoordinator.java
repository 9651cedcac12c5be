package dev.sluice.server.kafka.group;

import dev.sluice.config.LiveSettings;
import dev.sluice.server.access.Client;
import dev.sluice.server.access.Session;
import dev.sluice.server.kafka.fetch.FetchHandler;
import dev.sluice.server.kafka.fetch.PartitionLogs;
import dev.sluice.server.kafka.protocol.Request;
import dev.sluice.server.kafka.protocol.Response;
import dev.sluice.store.Store;
import dev.sluice.subscription.Subscription;
import dev.sluice.subscription.Subscriptions;
import io.vertx.core.Vertx;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.Collectors;
import org.apache.kafka.common.protocol.ApiMessage;

/** The entry point for all requests about consumer groups. */
public final class GroupCoordinator implements FetchHandler.GroupProgress {
    private final Executor eventLoop;
    private final OffsetStore offsetStore;
    private final Subscriptions subscriptions;
    private final Groups groups;
    private final ExpiryFilter expiry;
    private final MembershipHandler membership;
    private final OffsetCommitHandler commits;
    private final OffsetFetchHandler offsets;
    private final GroupAdminHandler admin;

    public GroupCoordinator(
            Vertx vertx,
            Executor eventLoop,
            LiveSettings settings,
            Store store,
            Subscriptions subscriptions,
            PartitionLogs logs) {
        this.eventLoop = eventLoop;
        offsetStore = new OffsetStore(store, settings);
        this.subscriptions = subscriptions;
        GroupMemory memory = new GroupMemory(store.memory().connections());
        Set<Subscription> unscanned = subscriptions.all().stream()
                .filter(subscription -> !subscription.isSession() && subscription.stateBytes() > 0)
                .collect(Collectors.toCollection(HashSet::new));
        GroupContext context =
                new GroupContext(vertx, eventLoop, settings, subscriptions, offsetStore, logs, memory, unscanned);
        groups = new Groups(context);
        expiry = new ExpiryFilter(context, groups);
        membership = new MembershipHandler(groups);
        commits = new OffsetCommitHandler(groups, expiry, offsetStore, logs);
        offsets = new OffsetFetchHandler(groups, expiry, offsetStore);
        admin = new GroupAdminHandler(groups, eventLoop);
    }

    /** The future completes on the event loop. */
    public CompletableFuture<Response> handle(Request request, Session session, Client client) {
        Caller caller = new Caller(session, client);
        CompletableFuture<? extends ApiMessage> response =
                switch (request.api) {
                    case JOIN_GROUP -> membership.join(request, caller);
                    case SYNC_GROUP -> membership.sync(request, caller);
                    case HEARTBEAT -> CompletableFuture.completedFuture(membership.heartbeat(request, caller));
                    case LEAVE_GROUP -> CompletableFuture.completedFuture(membership.leave(request, caller));
                    case OFFSET_COMMIT -> commits.commit(request, caller);
                    case OFFSET_DELETE -> commits.delete(request, caller);
                    case OFFSET_FETCH -> CompletableFuture.completedFuture(offsets.fetch(request, caller));
                    case LIST_GROUPS -> CompletableFuture.completedFuture(admin.list(request, caller));
                    case DESCRIBE_GROUPS -> CompletableFuture.completedFuture(admin.describe(request, caller));
                    case DELETE_GROUPS -> admin.delete(request, caller);
                    default -> throw new IllegalArgumentException(request + " is not about groups");
                };
        // A response lets its connection handle the next request, which must not happen in the middle of a rebalance.
        return response.isDone()
                ? response.thenApply(request::respond)
                : response.thenApplyAsync(request::respond, eventLoop);
    }

    @Override
    public long skipExpired(String topic, long offset, String clientId, Session session, Client client) {
        return expiry.skipExpired(topic, offset, clientId, new Caller(session, client));
    }

    @Override
    public FetchHandler.EmptyRanges emptyRanges(String topic) {
        return offsetStore.emptyRanges(topic, subscriptions.of(topic));
    }

    public void onDisconnect(Session session) {
        expiry.onDisconnect(session);
    }

    /** Must be called at the start, and then every few seconds. */
    public void tick() {

        offsetStore.clearCache();
        groups.resumeScans();
    }
}
