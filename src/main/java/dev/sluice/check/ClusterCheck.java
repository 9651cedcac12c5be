package dev.sluice.check;

import dev.sluice.config.ClusterSettings;
import dev.sluice.forward.Fault;
import dev.sluice.store.TimeSource;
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

/** The steps for one cluster: name, connection, TLS, login, topics and clock. A failure ends those that need it. */
public final class ClusterCheck {
    private static final long TOLERABLE_SKEW_MILLIS = TimeUnit.MINUTES.toMillis(1);
    private static final Pattern WITH_PORT = Pattern.compile("(.*):(\\d+)");

    private final ClusterSettings cluster;
    private final Inquiry inquiry;
    private final Consumer<Finding> report;
    private final int timeoutMillis;

    public ClusterCheck(ClusterSettings cluster, Inquiry inquiry, Consumer<Finding> report) {
        this.cluster = cluster;
        this.inquiry = inquiry;
        this.report = report;
        this.timeoutMillis = (int) cluster.requestTimeoutMillis();
    }

    public void run(List<Inquiry.Topic> topics) throws InterruptedException {
        boolean loggedIn =
                reach(servers(), cluster.key("servers")).map(this::enter).orElse(false);
        if (loggedIn) {
            if (topics.isEmpty()) {
                report.accept(Finding.warning("topics", "none is known yet", "Name those to check with --topic."));
            }
            topics.forEach(topic ->
                    ask("topics", topic.name(), () -> List.of(inquiry.topic(topic.name(), topic.use()))));
            ask("delivery", "its settings", inquiry::features);
        }
        report.accept(judgeClock(loggedIn ? inquiry.clock() : OptionalLong.empty(), System.currentTimeMillis()));
    }

    /** Gives one server that takes a connection. That is enough for the agent, too. */
    private Optional<InetSocketAddress> reach(List<InetSocketAddress> servers, String source) {
        List<Reach> all = servers.stream()
                .map(server -> Reach.of(server, source, timeoutMillis))
                .toList();
        Optional<InetSocketAddress> open =
                all.stream().map(Reach::connected).filter(Objects::nonNull).findFirst();
        all.stream()
                .flatMap(reach -> reach.findings().stream())
                .forEach(finding -> report.accept(open.isPresent() ? finding.softened() : finding));
        return open;
    }

    /** The client's handshake and login are one step for it, and two for the user. */
    private boolean enter(InetSocketAddress server) {
        Optional<X509Certificate> certificate = Handshake.certificateOf(server, timeoutMillis);
        if (certificate.isPresent() != usesTls()) {
            report.accept(tlsMismatch());
            return false;
        }
        String shown = certificate.map(Handshake::describe).orElse("not in use");
        List<InetSocketAddress> brokers;
        try {
            brokers = inquiry.logIn();
        } catch (Exception e) {
            report.accept(
                    Fault.causes(e).anyMatch(SSLException.class::isInstance)
                            ? Finding.failed("TLS", Fault.rootMessage(e) + "; " + shown, Handshake.advice(e, cluster))
                            : loginFailure(explain(e)));
            return false;
        }
        report.accept(Finding.ok("TLS", shown));
        report.accept(Finding.ok("login", "the cluster lets this agent in"));
        List<InetSocketAddress> others =
                brokers.stream().filter(broker -> !servers().contains(broker)).toList();
        return others.isEmpty()
                || reach(others, "the broker's advertised.listeners").isPresent()
                || others.size() < brokers.size();
    }

    private Finding tlsMismatch() {
        String change = cluster.isKafka()
                ? "Set " + cluster.key("tls") + "=" + !usesTls()
                : "Use " + (usesTls() ? "pulsar://" : "pulsar+ssl://") + " in " + cluster.key("servers");
        return Finding.failed(
                "TLS",
                usesTls() ? "the server does not answer with TLS" : "the server speaks TLS, and this agent would not",
                change + ", or use the broker's port " + (usesTls() ? "for" : "without") + " TLS.");
    }

    private Finding loginFailure(Fault fault) {
        String keys = cluster.isKafka()
                ? cluster.key("username") + ", password and sasl-mechanism"
                : cluster.key("token") + " or the client certificate";
        return Finding.failed(
                "login",
                String.valueOf(fault.getMessage()),
                fault.scope() == Fault.Scope.LINK
                        ? "Check that " + cluster.type() + " is what listens there. If it wants a login, set " + keys
                                + "."
                        : "Check " + keys + ", and that the agent's user can read the files that they name.");
    }

    private void ask(String step, String subject, Callable<List<Finding>> question) {
        try {
            question.call().forEach(report);
        } catch (Exception e) {
            Fault fault = explain(e);
            report.accept(Finding.failed(
                    step,
                    subject + ": " + fault.getMessage(),
                    fault.scope() == Fault.Scope.LINK
                            ? "Check that this device can reach every broker, at the address that it advertises."
                            : "Mend this at the cluster, or check " + cluster.key("topic-template") + "."));
        }
    }

    private Fault explain(Exception error) {
        return error instanceof TimeoutException
                ? new Fault(Fault.Scope.LINK, "no answer within " + timeoutMillis + " ms")
                : inquiry.explain(error);
    }

    static Finding judgeClock(OptionalLong theirs, long ours) {
        String shows = "this device shows " + Instant.ofEpochMilli(ours).truncatedTo(ChronoUnit.SECONDS);
        String advice = "Set the clock, best with NTP. Timestamps and certificates depend on it.";
        if (ours < TimeSource.EARLIEST_PLAUSIBLE) {
            return Finding.failed("clock", shows + ", so its clock has not been set", advice);
        }
        if (theirs.isEmpty()) {
            return Finding.ok("clock", shows + "; the cluster's time is not known");
        }
        long ahead = ours - theirs.getAsLong();
        if (Math.abs(ahead) <= TOLERABLE_SKEW_MILLIS) {
            return Finding.ok("clock", shows + ", within a minute of the cluster");
        }
        String skew = String.format(Locale.ROOT, "%,d minutes", Math.round(Math.abs(ahead) / 60_000.0))
                + (ahead > 0 ? " ahead of" : " behind");
        return Finding.failed("clock", shows + ", " + skew + " the cluster", advice);
    }

    private List<InetSocketAddress> servers() {
        int pulsarsPort = usesTls() ? 6651 : 6650;
        return Stream.of(cluster.servers().replaceAll("^.*://|/$", "").split(",", -1))
                .map(server -> {
                    Matcher parts = WITH_PORT.matcher(server);
                    return parts.matches()
                            ? InetSocketAddress.createUnresolved(parts.group(1), Integer.parseInt(parts.group(2)))
                            : InetSocketAddress.createUnresolved(server, pulsarsPort);
                })
                .toList();
    }

    private boolean usesTls() {
        String protocol = cluster.client().get("security.protocol");
        return protocol != null
                ? protocol.toUpperCase(Locale.ROOT).endsWith("SSL")
                : cluster.credentials().tls() || cluster.servers().startsWith("pulsar+ssl://");
    }
}
