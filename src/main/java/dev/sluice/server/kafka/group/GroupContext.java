package dev.sluice.server.kafka.group;

import dev.sluice.config.LiveSettings;
import dev.sluice.server.kafka.fetch.PartitionLogs;
import dev.sluice.subscription.Subscription;
import dev.sluice.subscription.Subscriptions;
import io.vertx.core.Vertx;
import java.util.Set;
import java.util.concurrent.Executor;

/**
 * What all groups share.
 *
 * @param unscanned the groups whose positions may lag behind their commits, because a scan failed or the agent stopped
 */
record GroupContext(
        Vertx vertx,
        Executor eventLoop,
        LiveSettings settings,
        Subscriptions subscriptions,
        OffsetStore offsets,

        PartitionLogs logs,
        GroupMemory memory,
        Set<Subscription> unscanned) {}
