package dev.sluice.monitor;

import dev.sluice.config.Settings;
import dev.sluice.forward.Forwarder;
import dev.sluice.message.internal.Json;
import dev.sluice.store.Store;
import dev.sluice.store.disk.DiskQuota;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.log.TopicState;
import dev.sluice.table.Tables;
import dev.sluice.upstream.ClusterContexts;
import io.vertx.core.Vertx;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Watches the agent, and is the one source of its status. Any thread may call it. */
public final class Monitor implements AutoCloseable {
    private final Vertx vertx;
    private final Settings settings;
    private final Store store;
    private final Tables tables;
    private final Forwarder forwarder;
    private final Map<String, StatusReporter> reporters;
    private final BacklogAges ages;
    private final CounterHistory history;
    private final long startedAt;
    private final LastErrors lastErrors = new LastErrors();
    private final AtomicBoolean changed = new AtomicBoolean(true);
    private volatile long timer = -1;

    public Monitor(
            Vertx vertx, Settings settings, Store store, Tables tables, Forwarder forwarder, ClusterContexts contexts) {
        this.vertx = vertx;
        this.settings = settings;
        this.store = store;
        this.tables = tables;
        this.forwarder = forwarder;
        this.reporters = StatusReporter.forEach(
                contexts, () -> StatusSummary.of(status()).toLine());
        this.ages = new BacklogAges(store);
        this.history = new CounterHistory(snapshot(), store.quota().usedBytes());
        this.startedAt = elapsed();
        lastErrors.listen();
    }

    public void start() {
        store.onTopicChange(topic -> changed.set(true));
        timer = vertx.setPeriodic(CounterHistory.SAMPLE_INTERVAL_MILLIS, unused -> sample());
        reporters.values().forEach(StatusReporter::start);
    }

    /** All that {@code docs/monitoring.md} describes. It may read from the disk. */
    public Json status() {
        CounterSnapshot before = history.baseline();
        CounterSnapshot now = snapshot();
        Json topics = new Json();
        now.topics().forEach((name, topic) -> topics.put(name, describe(topic, before, now.elapsedMillis())));

        return new Json()
                .put("name", settings.name())
                .put("version", Version.NUMBER)
                .put("time", store.clock().now().wall())
                .put("uptimeMillis", now.elapsedMillis() - startedAt)
                .put("clusters", clusters(before, now))
                .put("topics", topics)
                .put("tables", TableJson.of(tables.statuses()))
                .put(
                        "delayed",
                        now.topics().values().stream()
                                .mapToLong(TopicState::delayed)
                                .sum())
                .put("unbound", unbound(now))
                .put("store", describeStore(now))
                .put("lastErrors", lastErrors.describe());
    }

    public Json topic(String name) {
        TopicState topic = store.topic(name);
        return describe(topic, history.baseline(), elapsed());
    }

    /** Each cluster's counts over the last hour. */
    public Json history() {
        return new Json()
                .put("samples", history.describe(snapshot(), store.quota().usedBytes()));
    }

    /** In Prometheus's text format. It may read from the disk. */
    public String metrics() {
        return Metrics.of(status(), settings.topics().keySet());
    }

    private Json clusters(CounterSnapshot before, CounterSnapshot now) {
        Set<String> names = new TreeSet<>(settings.clusters().keySet());
        names.addAll(now.clusters().keySet());
        names.removeIf(TopicState::isPlaceholder);
        Json clusters = new Json();
        for (String name : names) {
            ClusterStatusBuilder cluster = new ClusterStatusBuilder(name, forwarder, ages, before, now);
            StatusReporter reporter = reporters.get(name);
            if (!cluster.isForgotten()) {
                clusters.put(name, cluster.describe().put("reportError", reporter == null ? null : reporter.error()));
            }
        }
        return clusters;
    }

    private Json describeStore(CounterSnapshot now) {
        DiskQuota quota = store.quota();
        StoreException failure = store.failure();
        return new Json()
                .put("usedBytes", quota.usedBytes())
                .put("maxBytes", quota.maxBytes())
                .put("freeBytes", quota.freeBytes())
                .put("syncs", store.syncCount())
                .put("damage", store.damageReports())
                .putNullable("error", failure == null ? null : failure.getMessage())
                .put("nearlyFull", quota.freeBytes() <= quota.capacityBytes() / 20)
                .putNullable("fullInMillis", history.fullInMillis(now, quota.usedBytes(), quota.freeBytes()));
    }

    private static long unbound(CounterSnapshot now) {
        return now.clusters().keySet().stream()
                .filter(TopicState::isPlaceholder)
                .mapToLong(standIn -> now.cluster(standIn).pending())
                .sum();
    }

    private static Json describe(@Nullable TopicState topic, CounterSnapshot before, long now) {
        long appended = topic == null ? 0 : topic.end() - before.end(topic.name());
        return new Json()
                .put("stored", topic == null ? 0 : topic.stored())
                .put("bytes", topic == null ? 0 : topic.bytes())
                .put("delayed", topic == null ? 0 : topic.delayed())
                .put("shed", topic == null ? 0 : topic.evicted())
                .put("nextPosition", topic == null ? 0 : topic.end())
                .put("appendedPerSecond", Rates.perSecond(appended, now - before.elapsedMillis()));
    }

    /** On an idle agent this makes two small objects, and looks at no topic. */
    private void sample() {
        CounterSnapshot counts =
                changed.getAndSet(false) ? snapshot() : history.latest().withTime(elapsed());
        history.add(counts, store.quota().usedBytes());
    }

    private CounterSnapshot snapshot() {
        return CounterSnapshot.of(elapsed(), store.topics());
    }

    private long elapsed() {
        return store.clock().now().elapsed();
    }

    @Override
    public void close() {
        vertx.cancelTimer(timer);
        reporters.values().forEach(StatusReporter::close);
        lastErrors.close();
    }
}
