package dev.sluice.http;

import dev.sluice.config.Settings;
import dev.sluice.forward.Flush;
import dev.sluice.forward.Forwarder;
import dev.sluice.forward.LetterRange;
import dev.sluice.message.Json;
import dev.sluice.message.Text;
import dev.sluice.message.Times;
import dev.sluice.monitor.ClusterStatus;
import dev.sluice.store.Store;
import dev.sluice.store.TopicState;
import io.vertx.core.Vertx;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Pausing, resuming, forgetting and flushing. */
final class ClusterRequests {
    private static final long FLUSH_LOOK_MILLIS = 100;

    private final Settings settings;
    private final Store store;
    private final Forwarder forwarder;

    ClusterRequests(Settings settings, Store store, Forwarder forwarder) {
        this.settings = settings;
        this.store = store;
        this.forwarder = forwarder;
    }

    void pause(Exchange exchange) {
        exchange.query().refuseOthers();
        String cluster = exchange.pathText(0);
        boolean pause = exchange.pathText(1).equals("pause");
        if (!forwarder.isConfigured(cluster)) {
            throw new Problem(
                    404, Settings.unknownCluster(cluster, settings.clusters().keySet()));
        }
        exchange.replyWhen(forwarder.pause(cluster, pause), done -> new Json().put("paused", pause));
    }

    void forget(Exchange exchange) {
        exchange.query().refuseOthers();
        String cluster = exchange.pathText(0);
        if (forwarder.isConfigured(cluster)) {
            throw new Problem(
                    409, "cluster " + cluster + " is still configured; remove it and restart the agent first");
        }
        if (TopicState.isStandIn(cluster)
                || store.topics().stream().noneMatch(topic -> topic.lanes().containsKey(cluster))) {
            throw new Problem(404, "nothing is stored for a cluster named " + Text.quote(cluster));
        }
        var letters = LetterRange.select(store, Optional.of(cluster), Optional.empty(), Optional.empty());
        exchange.replyWhen(
                LetterRange.remove(store, letters, false)
                        .thenCompose(purged ->
                                store.commit(commit -> purged + store.lanes().forget(commit, cluster))),
                dropped -> new Json().put("dropped", dropped));
    }

    void flush(Exchange exchange) {
        long timeout = exchange.query()
                .text("timeout")
                .map(text -> Times.duration("timeout", text))
                .orElse(Long.MAX_VALUE);
        exchange.query().refuseOthers();
        Flush flush = new Flush(store);
        forwarder.hurry();
        exchange.stream(Exchange.JSON_LINES, new FlushFeed(exchange.context().owner(), flush, timeout));
    }

    /** A line whenever the progress changes. The last has {@code done}. */
    private final class FlushFeed implements Feed {
        private final Vertx vertx;
        private final Flush flush;
        private final long timeoutMillis;
        private final long startedAt = store.clocks().now().elapsed();
        private long timer = -1;
        private byte[] lastLine = new byte[0];
        private boolean over;

        FlushFeed(Vertx vertx, Flush flush, long timeoutMillis) {
            this.vertx = vertx;
            this.flush = flush;
            this.timeoutMillis = timeoutMillis;
        }

        @Override
        public void open(Runnable wake) {
            timer = vertx.setPeriodic(FLUSH_LOOK_MILLIS, unused -> wake.run());
        }

        @Override
        public byte @Nullable [] next() {
            if (over) {
                return null;
            }
            Map<String, Long> remaining = flush.remaining();
            Json clusters = new Json();
            remaining.forEach((cluster, count) -> clusters.put(
                    cluster, new Json().put("remaining", count).put("error", ClusterStatus.error(forwarder, cluster))));
            over = remaining.isEmpty() || store.clocks().now().elapsed() - startedAt >= timeoutMillis;
            byte[] line = new Json()
                    .put(
                            "remaining",
                            remaining.values().stream()
                                    .mapToLong(Long::longValue)
                                    .sum())
                    .put("undelivered", flush.undelivered())
                    .put("clusters", clusters)
                    .put("done", over ? remaining.isEmpty() : null)
                    .toLine();
            boolean changed = !Arrays.equals(line, lastLine);
            lastLine = line;
            return changed ? line : new byte[0];
        }

        @Override
        public void close() {
            vertx.cancelTimer(timer);
        }
    }
}
