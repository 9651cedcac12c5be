package dev.sluice.monitor;

import dev.sluice.config.Settings;
import dev.sluice.forward.Forwarder;
import dev.sluice.forward.Outlet;
import dev.sluice.forward.Reporter;
import dev.sluice.forward.Uplink;
import dev.sluice.forward.Uplinks;
import dev.sluice.kafka.KafkaOutlet;
import dev.sluice.message.Json;
import dev.sluice.pulsar.PulsarOutlet;
import dev.sluice.store.Space;
import dev.sluice.store.Store;
import dev.sluice.store.TopicState;
import dev.sluice.table.Tables;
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
    private final Map<String, Reporter> reporters;
    private final Ages ages;
    private final Trend trend;
    private final long startedAt;
    private final LastErrors lastErrors = new LastErrors();
    private final AtomicBoolean changed = new AtomicBoolean(true);
    private volatile long timer = -1;

    public Monitor(Vertx vertx, Settings settings, Store store, Tables tables, Forwarder forwarder, Uplinks uplinks) {
        this.vertx = vertx;
        this.settings = settings;
        this.store = store;
        this.tables = tables;
        this.forwarder = forwarder;
        this.reporters = Reporter.forEach(
                uplinks, Monitor::openOutlet, () -> Summary.of(status()).toLine());
        this.ages = new Ages(store);
        this.trend = new Trend(snapshot(), store.space().usedBytes());
        this.startedAt = elapsed();
        lastErrors.listen();
    }

    public void start() {
        store.onTopicChange(topic -> changed.set(true));
        timer = vertx.setPeriodic(Trend.SAMPLE_MILLIS, unused -> sample());
        reporters.values().forEach(Reporter::start);
    }

    /** All that {@code docs/monitoring.md} describes. It may read from the disk. */
    public Json status() {
        Snapshot before = trend.baseline();
        Snapshot now = snapshot();
        Json topics = new Json();
        now.topics().forEach((name, topic) -> topics.put(name, describe(topic, before, now.at())));

        return new Json()
                .put("name", settings.name())
                .put("version", Version.NUMBER)
                .put("time", store.clocks().now().wall())
                .put("uptimeMillis", now.at() - startedAt)
                .put("clusters", clusters(before, now))
                .put("topics", topics)
                .put("tables", tables.describe())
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
        return describe(topic, trend.baseline(), elapsed());
    }

    /** Each cluster's counts over the last hour. */
    public Json history() {
        return new Json()
                .put("samples", trend.describe(snapshot(), store.space().usedBytes()));
    }

    /** In Prometheus's text format. It may read from the disk. */
    public String metrics() {
        return Metrics.of(status(), settings.topics().keySet());
    }

    private Json clusters(Snapshot before, Snapshot now) {
        Set<String> names = new TreeSet<>(settings.clusters().keySet());
        names.addAll(now.clusters().keySet());
        names.removeIf(TopicState::isStandIn);
        Json clusters = new Json();
        for (String name : names) {
            ClusterStatus cluster = new ClusterStatus(name, forwarder, ages, before, now);
            Reporter reporter = reporters.get(name);
            if (!cluster.isForgotten()) {
                clusters.put(name, cluster.describe().put("reportError", reporter == null ? null : reporter.error()));
            }
        }
        return clusters;
    }

    private Json describeStore(Snapshot now) {
        Space space = store.space();
        return store.describe()
                .put("nearlyFull", space.freeBytes() <= space.capacityBytes() / 20)
                .putNullable("fullInMillis", trend.fullInMillis(now, space.usedBytes(), space.freeBytes()));
    }

    private static long unbound(Snapshot now) {
        return now.clusters().keySet().stream()
                .filter(TopicState::isStandIn)
                .mapToLong(standIn -> now.cluster(standIn).pending())
                .sum();
    }

    private static Json describe(@Nullable TopicState topic, Snapshot before, long now) {
        long appended = topic == null ? 0 : topic.end() - before.end(topic.name());
        return new Json()
                .put("stored", topic == null ? 0 : topic.stored())
                .put("bytes", topic == null ? 0 : topic.bytes())
                .put("delayed", topic == null ? 0 : topic.delayed())
                .put("shed", topic == null ? 0 : topic.shed())
                .put("nextPosition", topic == null ? 0 : topic.end())
                .put("appendedPerSecond", Pace.perSecond(appended, now - before.at()));
    }

    /** On an idle agent this makes two small objects, and looks at no topic. */
    private void sample() {
        Snapshot counts = changed.getAndSet(false) ? snapshot() : trend.latest().stillAt(elapsed());
        trend.add(counts, store.space().usedBytes());
    }

    private Snapshot snapshot() {
        return Snapshot.of(elapsed(), store.topics());
    }

    private long elapsed() {
        return store.clocks().now().elapsed();
    }

    private static Outlet openOutlet(Uplink uplink) {
        return uplink.settings().isKafka() ? new KafkaOutlet(uplink) : new PulsarOutlet(uplink);
    }

    @Override
    public void close() {
        vertx.cancelTimer(timer);
        reporters.values().forEach(Reporter::close);
        lastErrors.close();
    }
}
