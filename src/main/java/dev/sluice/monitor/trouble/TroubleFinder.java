package dev.sluice.monitor.trouble;

import com.google.common.collect.Maps;
import dev.sluice.monitor.AgentStatus;
import dev.sluice.monitor.CertificateStatus;
import dev.sluice.monitor.ClusterStatus;
import dev.sluice.monitor.MessageCounts;
import dev.sluice.monitor.StoreStatus;
import dev.sluice.monitor.TopicStatus;
import dev.sluice.monitor.format.Units;
import dev.sluice.monitor.mqtt.MqttStatus;
import dev.sluice.monitor.subscription.Lag;
import dev.sluice.monitor.subscription.SubscriptionStatus;
import dev.sluice.table.TableStatus;
import dev.sluice.upstream.budget.MonthlyBudget;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Finds the trouble in a status. What stops messages now comes first, and the counts of past losses come last. */
public final class TroubleFinder {
    /** A cluster's refusal can block thousands of topics alike. */
    private static final int MAX_TOPIC_LINES = 20;

    private static final long STALLED_MILLIS = TimeUnit.HOURS.toMillis(1);

    private final AgentStatus status;
    private final List<Trouble> found = new ArrayList<>();

    private TroubleFinder(AgentStatus status) {
        this.status = status;
    }

    public static List<Trouble> findIn(AgentStatus status) {
        TroubleFinder finder = new TroubleFinder(status);
        finder.checkAgent();
        finder.checkTopics();
        Optional.ofNullable(status.mqtt()).ifPresent(finder::checkMqtt);
        status.clusters().forEach(finder::checkCluster);
        status.tables().forEach(finder::checkTable);
        status.subscriptions().shortened().listed().forEach(finder::checkSubscription);
        status.clusters().forEach(finder::checkUndelivered);
        return finder.found;
    }

    private void checkAgent() {
        Consumer<String> add = text -> found.add(new Trouble("agent", null, text));
        status.problems().forEach(add);
        StoreStatus store = status.store();
        if (store.error() != null) {
            add.accept("The store has failed: " + store.error());
        } else if (store.nearlyFull()) {
            add.accept("The store or its disk is full, or nearly. What does not fit is refused until there is room.");
        }
        store.damage().forEach(damage -> add.accept("The store was damaged: " + damage));
        status.certificates().stream()
                .map(CertificateStatus::warning)
                .filter(Objects::nonNull)
                .forEach(add);
        if (status.unbound() > 0) {
            add.accept("Waiting for a cluster to be configured: " + Units.count(status.unbound(), "message"));
        }
    }

    private void checkTopics() {
        addTopics(
                "",
                Maps.transformValues(
                        Maps.filterValues(status.topics(), TopicStatus::full),
                        topic -> "it has reached its max-size with " + Units.bytes(topic.bytes())
                                + ", so senders are refused"));
    }

    private void checkMqtt(MqttStatus mqtt) {
        Consumer<String> add = text -> found.add(new Trouble("mqtt", null, text));
        if (mqtt.waitingClients() > 0) {
            add.accept(Units.count(mqtt.waitingClients(), "MQTT client") + " waiting for room in the store");
        }
        // Clients ask for the expiry of their messages and the end of their sessions, so those are no trouble.
        Maps.filterEntries(
                        mqtt.dropped(),
                        count -> count.getValue() > 0
                                && !Set.of("expired", "session-ended").contains(count.getKey()))
                .forEach((reason, messages) -> add.accept((reason.equals("evicted") ? "up to " : "")
                        + Units.count(messages, "MQTT message") + " dropped so far as " + reason));
    }

    private void checkCluster(String name, ClusterStatus cluster) {
        Consumer<String> add = text -> found.add(new Trouble("cluster", name, name + ": " + text));
        Map<String, String> blocked = Maps.transformValues(
                Maps.filterValues(cluster.worstLanes(), lane -> lane.error() != null),
                lane -> Objects.requireNonNull(lane.error()));
        String error = cluster.error();
        // The cluster's error may only repeat that of a topic, or the budget's warning.
        if (error != null
                && !error.equals(MonthlyBudget.SPENT)
                && blocked.entrySet().stream().noneMatch(topic -> error.equals(topicLine(topic)))) {
            add.accept(error);
        }
        addTopics(name + ": ", blocked);
        if (cluster.budget() != null && cluster.budget().warning() != null) {
            add.accept(cluster.budget().warning());
        }
        switch (cluster.state()) {
            case OFFLINE, BLOCKED -> add.accept("to try it step by step, run: sluice check");
            case PAUSED -> add.accept("paused; to go on, run: sluice cluster resume " + name);
            default -> {}
        }
        if (cluster.reportError() != null) {
            add.accept("the status cannot be published: " + cluster.reportError());
        }
    }

    private void addTopics(String prefix, Map<String, String> causes) {
        causes.entrySet().stream()
                .limit(MAX_TOPIC_LINES)
                .forEach(topic -> found.add(new Trouble("topic", topic.getKey(), prefix + topicLine(topic))));
        int unlisted = causes.size() - MAX_TOPIC_LINES;
        if (unlisted > 0) {
            found.add(new Trouble(
                    "topic",
                    null,
                    prefix + "and " + Units.count(unlisted, "more topic") + "; for all, run: sluice status --json"));
        }
    }

    private static String topicLine(Map.Entry<String, String> cause) {
        return "topic " + cause.getKey() + ": " + cause.getValue();
    }

    private void checkTable(String name, TableStatus table) {
        Consumer<String> add = text -> found.add(new Trouble("table", name, "table " + name + ": " + text));
        TableStatus.Details details = table.details();
        if (details == null) {
            return;
        }
        Optional.ofNullable(details.freshness().error()).ifPresent(add);
        if (details.mappingFailures() > 0) {
            add.accept("its mapping has failed on " + Units.count(details.mappingFailures(), "message")
                    + ", whose keys kept their previous rows; the log names examples");
        }
        if (details.undecodable() > 0) {
            add.accept("decoding has failed " + Units.count(details.undecodable(), "time")
                    + ", so some keys or values are kept as bytes; the log names examples");
        }
    }

    private void checkSubscription(SubscriptionStatus subscription) {
        String name = subscription.name();
        Consumer<String> add =
                text -> found.add(new Trouble("subscription", name, "subscription " + name + ": " + text));
        Lag lag = subscription.lag();
        String bound = subscription.isSession() ? "up to " : "";
        if (subscription.holdsBacklogFor(status.store().nearlyFull() ? 0 : STALLED_MILLIS)) {
            add.accept("it holds " + bound + Units.count(lag.messages(), "message") + ", the oldest for "
                    + Units.durationOrDash(lag.oldestMillis())
                    + "; check its program, or run: sluice subscription "
                    + (subscription.isSession() ? "delete " + name : "reset " + name + " --to latest"));
        }
        if (lag.missed() > 0) {
            add.accept(bound + Units.count(lag.missed(), "message") + " missed so far");
        }
    }

    private void checkUndelivered(String name, ClusterStatus cluster) {
        MessageCounts counts = cluster.backlog().counts();
        if (counts.deadLetters() > 0) {
            found.add(new Trouble(
                    "dead-letters",
                    name,
                    name + ": " + Units.count(counts.deadLetters(), "dead letter")
                            + "; for the reasons, run: sluice dead-letters list"));
        }
        addLoss(name, counts.expired(), "expired");
        addLoss(name, counts.dropped(), "dropped");
        addLoss(name, counts.lost(), "lost");
    }

    private void addLoss(String cluster, long messages, String how) {
        if (messages > 0) {
            found.add(new Trouble(
                    "cluster", cluster, cluster + ": " + Units.count(messages, "message") + " " + how + " so far"));
        }
    }
}
