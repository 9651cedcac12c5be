package dev.sluice.upstream.kafka.network;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.sluice.bench.SimulatedLink;
import dev.sluice.config.ClusterSettings;
import dev.sluice.config.ConfigFile;
import dev.sluice.config.Settings;
import dev.sluice.runtime.Threads;
import dev.sluice.testing.Certificates;
import dev.sluice.testing.KafkaBroker;
import dev.sluice.testing.Ports;
import dev.sluice.testing.TokenServer;
import dev.sluice.upstream.Traffic;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.net.ServerSocketFactory;
import org.apache.kafka.common.requests.MetadataRequest;
import org.apache.kafka.common.requests.MetadataResponse;
import org.apache.kafka.common.security.ssl.DefaultSslEngineFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Pins the behaviour of kafka-clients' network classes that this package relies on. */
@Timeout(300)
class KafkaNetworkIT {
    private static final String TLS = "tls-ca-file=" + Certificates.TRUSTED.authority;
    private static final String LOGIN = "username=plain password=plain-secret";
    private static final byte[] HTTP_RESPONSE = "HTTP/1.1 400 Bad Request\r\n\r\n".getBytes(US_ASCII);

    private static final KafkaBroker KAFKA = KafkaBroker.shared();
    private static final int PLAINTEXT_PORT = portOf(KAFKA.cluster("c"));
    private static final int TLS_PORT = portOf(KAFKA.tlsCluster("c"));
    private static final int SASL_PORT = portOf(KAFKA.saslCluster("c"));

    private final Traffic traffic = new Traffic();

    /** Accepts one connection, answers its first byte with fixed bytes, and keeps the connection open. */
    private static final class FakeServer implements AutoCloseable {
        final ServerSocket socket;

        FakeServer(ServerSocketFactory factory, byte[] answer) throws IOException {
            socket = factory.createServerSocket(0, 1, InetAddress.getLoopbackAddress());
            Threads.daemon("fake-server", () -> serve(answer)).start();
        }

        private void serve(byte[] answer) {
            try (Socket client = socket.accept()) {
                if (client.getInputStream().read() >= 0) {
                    client.getOutputStream().write(answer);
                    client.getInputStream().transferTo(OutputStream.nullOutputStream());
                }
            } catch (IOException expected) {
                // The client has given up.
            }
        }

        @Override
        public void close() throws IOException {
            socket.close();
        }
    }

    static Stream<Arguments> listeners() {
        Certificates.Identity edge = Certificates.TRUSTED.issue("edge");
        return Stream.of(
                Arguments.of(PLAINTEXT_PORT, "tls=false"),
                Arguments.of(
                        TLS_PORT, TLS + " tls-certificate-file=" + edge.certificate() + " tls-key-file=" + edge.key()),
                Arguments.of(SASL_PORT, TLS + " " + LOGIN));
    }

    @ParameterizedTest
    @MethodSource("listeners")
    void requestsAreAnsweredAndEveryByteIsCounted(int port, String settings) throws Exception {
        int proxy = Ports.take(1);
        try (SimulatedLink link = link(proxy, port, 0);
                BlockingClient client = client(proxy, settings)) {
            // Larger than a TLS record and than one write to the socket, in both directions.
            List<String> topics =
                    IntStream.range(0, 2_000).mapToObj(i -> "t".repeat(200) + i).toList();

            assertThat(metadata(client, topics).topicMetadata()).hasSameSizeAs(topics);
            assertThat(metadata(client, List.of()).brokers()).hasSize(1);
            assertThat(traffic.sent()).isEqualTo(link.uplinkBytes());
            assertThat(traffic.received()).isEqualTo(link.downlinkBytes());
        }
    }

    @Test
    void aLoginMayTakeLongerThanTheTimeoutWhileItMakesProgress() throws Exception {
        int proxy = Ports.take(1);
        SimulatedLink link = link(proxy, SASL_PORT, 600);
        try (link;
                BlockingClient client = client(proxy, TLS + " " + LOGIN + " request-timeout=3s")) {
            assertThat(metadata(client, List.of()).brokers()).hasSize(1);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"tls=false", LOGIN})
    void aTlsPortWithoutTlsIsNamed(String settings) {
        assertFailure(SASL_PORT, settings, Scope.CLUSTER, "expects TLS; set sluice.cluster.c.tls=true");
    }

    @Test
    void tlsOnAPlainPortIsNamed() {
        assertFailure(PLAINTEXT_PORT, TLS, Scope.CLUSTER, "does not use TLS");
    }

    @Test
    void refusedCredentialsAreNamed() {
        assertFailure(SASL_PORT, TLS + " username=plain password=wrong", Scope.CLUSTER, "the login failed");
        assertFailure(SASL_PORT, TLS, Scope.CLUSTER, "If it wants a login, set sluice.cluster.c.username");
        assertFailure(TLS_PORT, TLS, Scope.CLUSTER, "the TLS handshake failed");
        assertFailure(
                TLS_PORT, "tls-ca-file=" + new Certificates().authority, Scope.CLUSTER, "the TLS handshake failed");
    }

    @Test
    void aRefusedConnectionIsNamed() {
        assertFailure(Ports.take(1), "tls=false", Scope.LINK, "Connection refused");
    }

    @ParameterizedTest
    @ValueSource(strings = {"tls=true", LOGIN})
    void anHttpServerBehindTlsSizesNoAllocation(String settings) throws Exception {
        try (FakeServer server = new FakeServer(tlsServers(), HTTP_RESPONSE)) {
            assertFailure(
                    server.socket.getLocalPort(),
                    TLS + " " + settings,
                    Scope.CLUSTER,
                    "does not answer as a Kafka broker");
        }
    }

    @Test
    void aResponseThatCannotBeParsedFailsTheClient() throws Exception {
        try (FakeServer server = new FakeServer(ServerSocketFactory.getDefault(), new byte[] {0, 0, 0, 1, 7})) {
            assertFailure(server.socket.getLocalPort(), "tls=false", Scope.LINK, "cannot be read");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"tls=false", "tls=true", LOGIN})
    void silenceEndsAConnectionThatIsBeingSetUp(String settings) throws Exception {
        try (FakeServer server = new FakeServer(ServerSocketFactory.getDefault(), new byte[0])) {
            assertFailure(
                    server.socket.getLocalPort(), settings + " request-timeout=500ms", Scope.LINK, "no answer from");
        }
    }

    @Test
    void aClientConnectsAgainAfterAResetAndAfterSilence() throws Exception {
        int proxy = Ports.take(1);
        try (SimulatedLink link = link(proxy, PLAINTEXT_PORT, 0);
                BlockingClient client = client(proxy, "request-timeout=3s")) {
            metadata(client, List.of());
            link.cut();
            link.heal();
            metadata(client, List.of());

            link.silence();
            assertThatThrownBy(() -> metadata(client, List.of())).hasMessageContaining("no answer from");
            link.heal();
            assertThat(metadata(client, List.of()).brokers()).hasSize(1);
        }
    }

    @Test
    void aResponseOverTheLimitIsRefused() throws Exception {
        try (BlockingClient client = new BlockingClient(cluster(PLAINTEXT_PORT, "tls=false"), "edge", traffic, 4_000)) {
            metadata(client, List.of());
            List<String> topics =
                    IntStream.range(0, 1_000).mapToObj(i -> "absent" + i).toList();

            assertThatThrownBy(() -> metadata(client, topics)).hasMessageContaining("which is too large");
        }
    }

    @Test
    void aLargeResponseMayArriveWhileAConnectionLogsInAgain() throws Exception {
        // About 700 kB, which is more than any frame of a first login may have.
        List<String> topics =
                IntStream.range(0, 3_000).mapToObj(i -> "absent".repeat(36) + i).toList();
        try (TokenServer issuer = new TokenServer(KAFKA::tokenWith, 2, false);
                BlockingClient client = client(SASL_PORT, TLS + " " + String.join(" ", issuer.settings()))) {
            Queue<CompletableFuture<Transport.Outcome>> inFlight = new ArrayDeque<>();
            for (long end = System.nanoTime() + TimeUnit.MINUTES.toNanos(3); issuer.granted.size() < 5; ) {
                assertThat(System.nanoTime())
                        .as("the time, with too few renewals")
                        .isLessThan(end);
                inFlight.add(client.submit(null, new MetadataRequest.Builder(topics, false)));
                // On a busy machine, the broker may end the session before the login. That is only an outage.
                if (inFlight.size() > 2 && client.await(inFlight.remove()) instanceof Transport.Disconnected lost) {
                    assertThat(lost.cause()).hasMessageNotContaining("too large");
                }
            }
        }
    }

    @Test
    void oneWorkingServerIsEnough() throws Exception {
        String servers = "servers=127.0.0.1:%d,127.0.0.1:%d,127.0.0.1:%d"
                .formatted(Ports.take(1), PLAINTEXT_PORT, Ports.take(1));
        try (BlockingClient client = new BlockingClient(cluster(servers), "edge", traffic)) {
            assertThat(metadata(client, List.of()).brokers()).hasSize(1);
        }
    }

    @Test
    void aRequestThatNoVersionCanExpressLeavesTheConnectionUsable() throws Exception {
        try (BlockingClient client = client(PLAINTEXT_PORT, "tls=false")) {
            assertThat(client.await(
                            client.submit(null, new MetadataRequest.Builder(List.of(), false, Short.MAX_VALUE))))
                    .isInstanceOf(Transport.Unsupported.class);
            assertThat(metadata(client, List.of()).brokers()).hasSize(1);
        }
    }

    @Test
    void aWaitEndsOnAWakeUpAndOnAnInterrupt() throws Exception {
        try (BlockingClient client = client(PLAINTEXT_PORT, "tls=false")) {
            client.wakeUp();
            client.poll(TimeUnit.DAYS.toMillis(1), () -> false);

            Thread.currentThread().interrupt();
            assertThatThrownBy(() -> metadata(client, List.of())).isInstanceOf(InterruptedException.class);
        }
    }

    private void assertFailure(int port, String settings, Scope scope, String reason) {
        try (BlockingClient client = client(port, settings)) {
            UpstreamException failure =
                    catchThrowableOfType(UpstreamException.class, () -> metadata(client, List.of()));
            assertThat(failure).hasMessageContaining(reason);
            assertThat(failure.scope()).isEqualTo(scope);
        }
    }

    private static MetadataResponse metadata(BlockingClient client, List<String> topics) throws InterruptedException {
        return client.ask(new MetadataRequest.Builder(topics, false), MetadataResponse.class);
    }

    private BlockingClient client(int port, String settings) {
        return new BlockingClient(cluster(port, settings), "edge", traffic);
    }

    private static ClusterSettings cluster(int port, String settings) {
        return cluster("servers=127.0.0.1:" + port + " " + settings);
    }

    /** Reads settings that are separated by spaces. */
    private static ClusterSettings cluster(String settings) {
        String file = ("sluice.cluster.c." + settings).replaceAll(" (?=[a-z-]+=)", "\nsluice.cluster.c.");
        return Settings.read(new ConfigFile(null, file, Map.of())).clusters().get("c");
    }

    private static int portOf(List<String> settings) {
        ClusterSettings cluster = Settings.read(new ConfigFile(null, String.join("\n", settings), Map.of()))
                .clusters()
                .get("c");
        return BrokerAddress.parseAll(cluster.servers()).get(0).port();
    }

    private static SimulatedLink link(int port, int target, long roundTripMillis) throws IOException {
        return new SimulatedLink(
                port, new InetSocketAddress(InetAddress.getLoopbackAddress(), target), 0, roundTripMillis);
    }

    private static ServerSocketFactory tlsServers() throws IOException {
        try (DefaultSslEngineFactory factory = new DefaultSslEngineFactory()) {
            factory.configure(Map.of(
                    "ssl.protocol", "TLS",
                    "ssl.keystore.type", "PEM",
                    "ssl.keystore.location",
                            Certificates.TRUSTED.issue("web").both().toString()));
            return factory.sslContext().getServerSocketFactory();
        }
    }
}
