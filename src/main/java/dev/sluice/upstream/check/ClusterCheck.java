package dev.sluice.upstream.check;

import dev.sluice.config.ClusterSettings;
import dev.sluice.runtime.Throwables;
import dev.sluice.runtime.TimeSource;
import dev.sluice.upstream.ClusterInspector;
import dev.sluice.upstream.Finding;
import dev.sluice.upstream.UpstreamException;
import java.net.InetSocketAddress;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import javax.net.ssl.SSLException;

/**
 * Checks one cluster step by step: files, name, connection, TLS, login, topics and clock. A failed step skips the steps
 * that depend on it.
 */
public final class ClusterCheck {
    private static final long TOLERABLE_SKEW_MILLIS = TimeUnit.MINUTES.toMillis(1);

    private final ClusterSettings cluster;
    private final ClusterInspector inspector;
    private final Consumer<Finding> report;
    private final int timeoutMillis;

    public ClusterCheck(ClusterSettings cluster, ClusterInspector inspector, Consumer<Finding> report) {
        this.cluster = cluster;
        this.inspector = inspector;
        this.report = report;
        this.timeoutMillis = (int) cluster.requestTimeoutMillis();
    }

    public void run(List<ClusterInspector.Topic> topics) throws InterruptedException {
        List<Finding> files = FileCheck.ofCluster(cluster, true);
        files.forEach(report);
        List<InetSocketAddress> open = connect(cluster.serverAddresses(), cluster.key("servers"));
        boolean loggedIn = !open.isEmpty() && files.stream().noneMatch(Finding::isFailure) && checkTlsAndLogin(open);
        if (loggedIn) {
            if (topics.isEmpty()) {
                report.accept(Finding.warning("topics", "none is known yet", "Name those to check with --topic."));
            }
            topics.forEach(topic ->
                    runStep("topics", topic.name(), () -> List.of(inspector.checkTopic(topic.name(), topic.use()))));
            runStep("delivery", "its settings", inspector::checkDelivery);
        }
        report.accept(checkClock(loggedIn ? inspector.clock() : OptionalLong.empty(), System.currentTimeMillis()));
    }

    /**
     * Returns the servers that accept a connection. One is enough for the agent, so other failures are only warnings.
     */
    private List<InetSocketAddress> connect(List<InetSocketAddress> servers, String source) {
        List<Reachability> all = servers.stream()
                .map(server -> Reachability.of(server, source, timeoutMillis))
                .toList();
        List<InetSocketAddress> open = all.stream()
                .map(Reachability::connected)
                .filter(Objects::nonNull)
                .toList();
        all.stream()
                .flatMap(reachability -> reachability.findings().stream())
                .forEach(finding -> report.accept(open.isEmpty() ? finding : finding.asWarning()));
        return open;
    }

    /** The client does the TLS handshake and the login in one call, but they are reported as two steps. */
    private boolean checkTlsAndLogin(List<InetSocketAddress> servers) {
        List<Finding> mismatches = new ArrayList<>();
        String tlsDetail = null;
        for (InetSocketAddress server : servers) {
            Optional<X509Certificate> certificate = TlsHandshake.certificateOf(server, timeoutMillis);
            if (certificate.isPresent() != inspector.usesTls()) {
                mismatches.add(tlsMismatch(server));
            } else if (tlsDetail == null) {
                tlsDetail = certificate.map(TlsHandshake::describe).orElse("not in use");
            }
        }
        if (tlsDetail == null) {
            mismatches.forEach(report);
            return false;
        }
        mismatches.forEach(mismatch -> report.accept(mismatch.asWarning()));
        List<InetSocketAddress> brokers;
        try {
            brokers = inspector.logIn();
        } catch (Exception e) {
            report.accept(
                    Throwables.causes(e).anyMatch(SSLException.class::isInstance)
                            ? Finding.failed(
                                    "TLS",
                                    Throwables.rootMessage(e) + "; " + tlsDetail,
                                    TlsHandshake.advice(e, cluster))
                            : loginFailure(translate(e)));
            return false;
        }
        report.accept(Finding.ok("TLS", tlsDetail));
        report.accept(Finding.ok("login", "the cluster lets this agent in"));
        List<InetSocketAddress> others = brokers.stream()
                .filter(broker -> !cluster.serverAddresses().contains(broker))
                .toList();
        return others.isEmpty()
                || !connect(others, "the broker's advertised.listeners").isEmpty()
                || others.size() < brokers.size();
    }

    private Finding tlsMismatch(InetSocketAddress server) {
        boolean usesTls = inspector.usesTls();
        return Finding.failed(
                "TLS",
                server.getHostString() + ":" + server.getPort() + ": "
                        + (usesTls
                                ? "the server does not answer with TLS"
                                : "the server speaks TLS, and this agent would not"),
                inspector.tlsSwitchAdvice() + ", or use the broker's port " + (usesTls ? "for" : "without") + " TLS.");
    }

    private Finding loginFailure(UpstreamException failure) {
        String keys = inspector.loginSettings();
        String advice;
        if (failure.scope() != UpstreamException.Scope.LINK) {
            advice = "Check " + keys + ".";
        } else if (failure.reason().contains("OAuth server") || failure.reason().contains(keys)) {
            advice = "Check that this device can reach the server in " + keys + ".";
        } else {
            advice = "Check that " + cluster.type() + " is what listens there. If it wants a login, set " + keys + ".";
        }
        return Finding.failed("login", failure.reason(), advice);
    }

    private void runStep(String step, String subject, Callable<List<Finding>> check) {
        try {
            check.call().forEach(report);
        } catch (Exception e) {
            UpstreamException failure = translate(e);
            report.accept(Finding.failed(
                    step,
                    subject + ": " + failure.getMessage(),
                    failure.scope() == UpstreamException.Scope.LINK
                            ? "Check that this device can reach every broker, at the address that it advertises."
                            : "Mend this at the cluster, or check " + cluster.key("topic-template") + "."));
        }
    }

    private UpstreamException translate(Exception error) {
        return error instanceof TimeoutException
                ? new UpstreamException(UpstreamException.Scope.LINK, "no answer within " + timeoutMillis + " ms")
                : inspector.translate(error);
    }

    static Finding checkClock(OptionalLong clusterMillis, long deviceMillis) {
        String shows = "this device shows " + Instant.ofEpochMilli(deviceMillis).truncatedTo(ChronoUnit.SECONDS);
        String advice = "Set the clock, best with NTP. Timestamps and certificates depend on it.";
        if (deviceMillis < TimeSource.EARLIEST_PLAUSIBLE) {
            return Finding.failed("clock", shows + ", so its clock has not been set", advice);
        }
        if (clusterMillis.isEmpty()) {
            return Finding.ok("clock", shows + "; the cluster's time is not known");
        }
        long ahead = deviceMillis - clusterMillis.getAsLong();
        if (Math.abs(ahead) <= TOLERABLE_SKEW_MILLIS) {
            return Finding.ok("clock", shows + ", within a minute of the cluster");
        }
        String skew = String.format(Locale.ROOT, "%,d minutes", Math.round(Math.abs(ahead) / 60_000.0))
                + (ahead > 0 ? " ahead of" : " behind");
        return Finding.failed("clock", shows + ", " + skew + " the cluster", advice);
    }
}
