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
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.net.ssl.SSLException;

/**
 * Checks one cluster step by step: name, connection, TLS, login, topics and clock. A failed step skips the steps that
 * depend on it.
 */
public final class ClusterCheck {
    private static final long TOLERABLE_SKEW_MILLIS = TimeUnit.MINUTES.toMillis(1);
    private static final Pattern WITH_PORT = Pattern.compile("(.*):(\\d+)");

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
        boolean loggedIn = connectToAny(servers(), cluster.key("servers"))
                .map(this::checkTlsAndLogin)
                .orElse(false);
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
     * Returns a server that accepts a connection. One is enough for the agent, so failures of the others are only
     * warnings.
     */
    private Optional<InetSocketAddress> connectToAny(List<InetSocketAddress> servers, String source) {
        List<Reachability> all = servers.stream()
                .map(server -> Reachability.of(server, source, timeoutMillis))
                .toList();
        Optional<InetSocketAddress> open = all.stream()
                .map(Reachability::connected)
                .filter(Objects::nonNull)
                .findFirst();
        all.stream()
                .flatMap(reachability -> reachability.findings().stream())
                .forEach(finding -> report.accept(open.isPresent() ? finding.asWarning() : finding));
        return open;
    }

    /** The client does the TLS handshake and the login in one call, but they are reported as two steps. */
    private boolean checkTlsAndLogin(InetSocketAddress server) {
        Optional<X509Certificate> certificate = TlsHandshake.certificateOf(server, timeoutMillis);
        if (certificate.isPresent() != inspector.usesTls()) {
            report.accept(tlsMismatch());
            return false;
        }
        String tlsDetail = certificate.map(TlsHandshake::describe).orElse("not in use");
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
        List<InetSocketAddress> others =
                brokers.stream().filter(broker -> !servers().contains(broker)).toList();
        return others.isEmpty()
                || connectToAny(others, "the broker's advertised.listeners").isPresent()
                || others.size() < brokers.size();
    }

    private Finding tlsMismatch() {
        boolean usesTls = inspector.usesTls();
        return Finding.failed(
                "TLS",
                usesTls ? "the server does not answer with TLS" : "the server speaks TLS, and this agent would not",
                inspector.tlsSwitchAdvice() + ", or use the broker's port " + (usesTls ? "for" : "without") + " TLS.");
    }

    private Finding loginFailure(UpstreamException failure) {
        String keys = inspector.loginSettings();
        return Finding.failed(
                "login",
                String.valueOf(failure.getMessage()),
                failure.scope() == UpstreamException.Scope.LINK
                        ? "Check that " + cluster.type() + " is what listens there. If it wants a login, set " + keys
                                + "."
                        : "Check " + keys + ", and that the agent's user can read the files that they name.");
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

    private List<InetSocketAddress> servers() {

        return Stream.of(cluster.servers().replaceAll("^.*://|/$", "").split(",", -1))
                .map(server -> {
                    Matcher parts = WITH_PORT.matcher(server);
                    return parts.matches()
                            ? InetSocketAddress.createUnresolved(parts.group(1), Integer.parseInt(parts.group(2)))
                            : InetSocketAddress.createUnresolved(server, inspector.defaultPort());
                })
                .toList();
    }
}
