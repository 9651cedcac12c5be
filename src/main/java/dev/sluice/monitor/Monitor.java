package dev.sluice.monitor;

import com.google.common.collect.Maps;
import dev.sluice.config.ClusterSettings;
import dev.sluice.config.LiveSettings;
import dev.sluice.forward.Forwarder;
import dev.sluice.monitor.mqtt.MqttStatus;
import dev.sluice.monitor.subscription.SubscriptionMonitor;
import dev.sluice.monitor.subscription.SubscriptionOverview;
import dev.sluice.mqtt.MqttCounters;
import dev.sluice.runtime.Supervisor;
import dev.sluice.store.Store;
import dev.sluice.store.disk.DiskQuota;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.log.LaneState;
import dev.sluice.store.log.TopicState;
import dev.sluice.subscription.Subscription;
import dev.sluice.subscription.Subscriptions;
import dev.sluice.table.Tables;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.ClusterContexts;
import io.vertx.core.Vertx;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Samples the agent's counters, and is the one source of its status. Thread-safe. */
public final class Monitor implements AutoCloseable {

    /** A declared subscription that is this far behind counts as a growing backlog in the store's forecast. */
    private static final long STALLED_MILLIS = TimeUnit.MINUTES.toMillis(1);

    private final Vertx vertx;
    private final LiveSettings settings;
    private final Store store;
    private final Tables tables;
    private final SubscriptionMonitor subscriptions;
    private final Forwarder forwarder;
    private final ClusterContexts contexts;
    private final Map<String, StatusReporter> reporters = new ConcurrentHashMap<>();
    private final BacklogAges ages;
    private final CertificateMonitor certificates;
    private final CounterHistory history;
    private final long startedAt;
    private final LastErrors lastErrors = new LastErrors();
    private final MqttCounters mqtt = new MqttCounters();
    private final AtomicBoolean changed = new AtomicBoolean(true);
    private volatile long timer = -1;

    public Monitor(
            Vertx vertx,
            LiveSettings settings,
            Store store,
            Tables tables,
            Subscriptions subscriptions,
            Forwarder forwarder,
            ClusterContexts contexts) {
        this.vertx = vertx;
        this.settings = settings;
        this.store = store;
        this.tables = tables;
        this.subscriptions = new SubscriptionMonitor(store, subscriptions);
        this.forwarder = forwarder;
        this.contexts = contexts;

        this.ages = new BacklogAges(store);
        this.certificates = new CertificateMonitor(settings);
        this.history = new CounterHistory(snapshot(), store.quota().usedBytes());
        this.startedAt = elapsed();
        lastErrors.listen();
    }

    public void start() {
        certificates.logWarnings(store.clock().now().wall());
        store.onTopicChange(topic -> changed.set(true));
        // Sampling is brief and does no I/O, so a timer on an event loop saves a thread.
        timer = vertx.setPeriodic(CounterHistory.SAMPLE_INTERVAL_MILLIS, unused -> sample());
        startReporters();
        settings.onChange(next -> startReporters());
    }

    /**
     * Gives each cluster that has a status topic a reporter, and stops those of the clusters that a reload has changed.
     */
    private void startReporters() {
        reporters.forEach((cluster, reporter) -> {
            if (reporter.context().isRetired()) {
                reporters.remove(cluster);
                reporter.close();
            }
        });
        for (ClusterContext context : contexts.all()) {
            ClusterSettings cluster = context.settings();
            if (cluster.statusTopic().isPresent() && !context.isRetired() && !reporters.containsKey(cluster.name())) {
                StatusReporter reporter = new StatusReporter(
                        context,
                        () -> StatusJson.AGENT
                                .toJson(StatusSummary.of(status(topic -> true, subscription -> true)))
                                .toLine());
                reporters.put(cluster.name(), reporter);
                reporter.start();
            }
        }
    }

    /** Returns a status whose lists and message counts cover only what is given. May read from the disk. */
    public AgentStatus status(Predicate<String> topics, Predicate<Subscription> isVisible) {
        CounterSnapshot all = snapshot();
        CounterSnapshot before = history.baseline().only(topics);
        CounterSnapshot now = all.only(topics);
        SubscriptionOverview overview = subscriptions.overview(isVisible, topics);
        return new AgentStatus(
                settings.get().name(),
                Version.NUMBER,
                store.clock().now().wall(),
                now.elapsedMillis() - startedAt,
                clusters(before, now),
                topics(before, now),
                tables.statuses(),
                overview,
                now.delayed(),
                now.unbound(),
                storeStatus(all, overview),
                Supervisor.global().problems(),
                lastErrors.newestFirst(),
                certificates.statuses(store.clock().now().wall()),
                settings.get().mqtt().enabled() ? MqttStatus.of(mqtt) : null);
    }

    /** Returns the counters that the MQTT listener keeps up to date. */
    public MqttCounters mqtt() {
        return mqtt;
    }

    public TopicStatus topic(String name) {
        TopicState topic = store.topic(name);
        return topic == null ? TopicStatus.EMPTY : topicStatus(topic, history.baseline(), elapsed());
    }

    public long countTopics(Predicate<String> names) {
        return existingTopics(names).count();
    }

    /** Returns the names of some topics, sorted by name, or else with the largest backlogs first. */
    public Stream<String> topicNames(Predicate<String> names, boolean byBacklog) {
        record Ranked(String name, long pending) {}
        return existingTopics(names)
                .map(topic -> new Ranked(
                        topic.name(),
                        byBacklog
                                ? topic.lanes().values().stream()
                                        .mapToLong(LaneState::pending)
                                        .sum()
                                : 0))
                .sorted(Comparator.comparingLong(Ranked::pending).reversed().thenComparing(Ranked::name))
                .map(Ranked::name);
    }

    private Stream<TopicState> existingTopics(Predicate<String> names) {
        return store.topics().stream().filter(topic -> !topic.isDeleted() && names.test(topic.name()));
    }

    public Optional<TopicSummary> topicSummary(String name) {
        return existing(name).map(this::summary);
    }

    /** Reads from the disk. */
    public Optional<TopicDelivery> topicDelivery(String name, Predicate<Subscription> isVisible) {
        return existing(name)
                .map(topic -> TopicDelivery.of(
                        store, forwarder, topic, summary(topic), subscriptions.ofTopic(name, isVisible)));
    }

    public SubscriptionMonitor subscriptions() {
        return subscriptions;
    }

    private Optional<TopicState> existing(String name) {
        return Optional.ofNullable(store.topic(name)).filter(topic -> !topic.isDeleted());
    }

    private TopicSummary summary(TopicState topic) {
        return TopicSummary.of(topic, topicStatus(topic, history.baseline(), elapsed()));
    }

    private TopicStatus topicStatus(TopicState topic, CounterSnapshot before, long elapsedMillis) {
        return TopicStatus.of(topic, before, elapsedMillis, store.admission().isFull(topic));
    }

    public StatusHistory history() {
        return history.upTo(snapshot(), store.quota().usedBytes());
    }

    /** Returns a status in the Prometheus text format. */
    public String metrics(AgentStatus status) {
        return Metrics.of(status, store.memory(), settings.get().topics().keySet());
    }

    private Map<String, ClusterStatus> clusters(CounterSnapshot before, CounterSnapshot now) {
        Set<String> names = new HashSet<>(settings.get().clusters().keySet());
        names.addAll(now.clusters().keySet());
        names.removeIf(TopicState::isPlaceholder);
        Map<String, ClusterStatus> clusters = new TreeMap<>();
        for (String name : names) {
            ClusterStatusBuilder cluster = new ClusterStatusBuilder(name, forwarder, ages, before, now);
            StatusReporter reporter = reporters.get(name);
            if (!cluster.isForgotten()) {
                clusters.put(name, cluster.build(reporter == null ? null : reporter.error()));
            }
        }
        return clusters;
    }

    private Map<String, TopicStatus> topics(CounterSnapshot before, CounterSnapshot now) {
        return Maps.transformValues(
                Maps.filterValues(now.topics(), topic -> !topic.isDeleted()),
                topic -> topicStatus(topic, before, now.elapsedMillis()));
    }

    private StoreStatus storeStatus(CounterSnapshot now, SubscriptionOverview overview) {
        DiskQuota quota = store.quota();
        long usedBytes = quota.usedBytes();
        long freeBytes = quota.freeBytes();
        StoreException failure = store.failure();
        return new StoreStatus(
                usedBytes,
                quota.maxBytes(),
                freeBytes,
                store.syncCount(),
                store.damageReports(),
                failure == null ? null : failure.getMessage(),
                freeBytes <= quota.capacityBytes() / 20,
                history.fullInMillis(
                        now,
                        usedBytes,
                        freeBytes,
                        overview.listed().stream().anyMatch(each -> each.holdsBacklogFor(STALLED_MILLIS))));
    }

    /** On an idle agent, a sample allocates two small objects and visits no topic. */
    private void sample() {
        CounterSnapshot counts =
                changed.getAndSet(false) ? snapshot() : history.latest().withTime(elapsed());
        history.add(counts, store.quota().usedBytes());
        contexts.all().forEach(context -> context.trafficRecorder().saveIfDue());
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
