package dev.sluice.server.http;

import dev.sluice.config.Settings;
import dev.sluice.forward.DeadLetterRange;
import dev.sluice.forward.FlushProgress;
import dev.sluice.forward.Forwarder;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.Times;
import dev.sluice.message.internal.text.Text;
import dev.sluice.monitor.ClusterStatusBuilder;
import dev.sluice.store.Store;
import dev.sluice.store.log.Lanes;
import dev.sluice.store.log.TopicState;
import io.vertx.core.Vertx;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Handles the requests that pause, resume, forget and flush clusters. */
final class ClusterRequests {
    private static final long FLUSH_POLL_MILLIS = 100;

    private final Settings settings;
    private final Store store;
    private final Forwarder forwarder;

    ClusterRequests(Settings settings, Store store, Forwarder forwarder) {
        this.settings = settings;
        this.store = store;
        this.forwarder = forwarder;
    }

    void pause(Exchange exchange) {
        exchange.query().rejectUnknown();
        String cluster = exchange.pathText(0);
        boolean pause = exchange.pathText(1).equals("pause");
        if (!forwarder.isConfigured(cluster)) {
            throw new ProblemException(
                    404, Settings.unknownCluster(cluster, settings.clusters().keySet()));
        }
        exchange.replyWhen(forwarder.pause(cluster, pause), done -> new Json().put("paused", pause));
    }

    void forget(Exchange exchange) {
        exchange.query().rejectUnknown();
        String cluster = exchange.pathText(0);
        if (forwarder.isConfigured(cluster)) {
            throw new ProblemException(
                    409, "cluster " + cluster + " is still configured; remove it and restart the agent first");
        }
        if (TopicState.isPlaceholder(cluster)
                || store.topics().stream().noneMatch(topic -> topic.lanes().containsKey(cluster))) {
            throw new ProblemException(404, "nothing is stored for a cluster named " + Text.quote(cluster));
        }
        var deadLetters = DeadLetterRange.select(store, Optional.of(cluster), Optional.empty(), Optional.empty());
        exchange.replyWhen(
                DeadLetterRange.remove(store, deadLetters, false)
                        .thenCompose(purged -> store.commit(commit -> purged + Lanes.forget(commit, cluster))),
                dropped -> new Json().put("dropped", dropped));
    }

    void flush(Exchange exchange) {
        long timeout = exchange.query()
                .text("timeout")
                .map(text -> Times.parseDuration("timeout", text))
                .orElse(Long.MAX_VALUE);
        exchange.query().rejectUnknown();
        FlushProgress flush = new FlushProgress(store);
        forwarder.endLinger();
        exchange.stream(Exchange.JSON_LINES, new FlushStream(exchange.context().owner(), flush, timeout));
    }

    /** Emits a line whenever the progress changes. The last line has the field {@code done}. */
    private final class FlushStream implements ResponseStream {
        private final Vertx vertx;
        private final FlushProgress flush;
        private final long timeoutMillis;
        private final long startedAt = store.clock().now().elapsed();
        private long timer = -1;
        private byte[] lastLine = new byte[0];
        private boolean finished;

        FlushStream(Vertx vertx, FlushProgress flush, long timeoutMillis) {
            this.vertx = vertx;
            this.flush = flush;
            this.timeoutMillis = timeoutMillis;
        }

        @Override
        public void open(Runnable wake) {
            timer = vertx.setPeriodic(FLUSH_POLL_MILLIS, unused -> wake.run());
        }

        @Override
        public byte @Nullable [] next() {
            if (finished) {
                return null;
            }
            Map<String, Long> remaining = flush.remaining();
            Json clusters = new Json();
            remaining.forEach((cluster, count) -> clusters.put(
                    cluster,
                    new Json().put("remaining", count).put("error", ClusterStatusBuilder.error(forwarder, cluster))));
            finished = remaining.isEmpty() || store.clock().now().elapsed() - startedAt >= timeoutMillis;
            byte[] line = new Json()
                    .put(
                            "remaining",
                            remaining.values().stream()
                                    .mapToLong(Long::longValue)
                                    .sum())
                    .put("undelivered", flush.undelivered())
                    .put("clusters", clusters)
                    .put("done", finished ? remaining.isEmpty() : null)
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
