package dev.sluice.testing;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.unchecked;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.bench.SimulatedLink;
import dev.sluice.message.internal.Json;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.function.Consumer;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.Reader;
import org.apache.pulsar.client.api.SizeUnit;
import org.apache.pulsar.common.naming.TopicName;

/**
 * A real Pulsar broker. De-duplication is on, automatic topic creation is off, and anonymous clients may do anything.
 */
public final class PulsarBroker extends Upstream {
    private static final byte[] TOKEN_KEY = "a key that signs the tokens of tests".getBytes(UTF_8);
    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    private static PulsarBroker shared;

    private final int webPortWithTls = Ports.take(1);
    private PulsarClient client;

    public static synchronized PulsarBroker shared() {
        if (shared == null) {
            shared = startAnother();
        }
        return shared;
    }

    /** Starts a broker that is a cluster of its own, for a test that changes the whole cluster. */
    public static PulsarBroker startAnother() {
        PulsarBroker broker = new PulsarBroker();
        broker.start();
        return broker;
    }

    /** Makes this cluster send the clients of all its topics to the other one. */
    public void migrateTo(PulsarBroker other) throws IOException, InterruptedException {
        admin(
                "POST",
                "clusters/standalone/migrate?migrated=true",
                "{\"brokerServiceUrl\":\"pulsar://127.0.0.1:" + other.port + "\"}");
    }

    private void start() {
        List<String> listeners = new ArrayList<>(
                List.of("direct:pulsar://127.0.0.1:" + port, "direct:pulsar+ssl://127.0.0.1:" + (port + 2)));
        for (int i = 0; i < TUNNELS; i++) {
            listeners.add("t" + i + ":pulsar://127.0.0.1:" + advertisedPort(i));
        }
        listeners.add("tlsLink:pulsar+ssl://127.0.0.1:" + (port + 3));
        Certificates.Identity identity = Certificates.TRUSTED.issue("broker");
        String providers = "org.apache.pulsar.broker.authentication.AuthenticationProvider";
        launch(List.of(
                "advertisedListeners=" + String.join(",", listeners),
                "internalListenerName=direct",
                "allowAutoTopicCreation=false",
                "defaultRetentionTimeInMinutes=-1",
                "defaultRetentionSizeInMB=-1",
                "journalSyncData=false",
                "clusterMigrationCheckDurationSeconds=1",
                "brokerServicePortTls=" + (port + 2),
                "webServicePortTls=" + webPortWithTls,
                "tlsCertificateFilePath=" + identity.certificate(),
                "tlsKeyFilePath=" + identity.key(),
                "tlsTrustCertsFilePath=" + Certificates.TRUSTED.authority,
                "tlsRequireTrustedClientCertOnConnect=true",
                "authenticationEnabled=true",
                "authorizationEnabled=true",
                "authenticationProviders=" + providers + "Token," + providers + "Tls",
                "tokenSecretKey=data:;base64," + Base64.getEncoder().encodeToString(TOKEN_KEY),
                "authenticationRefreshCheckSeconds=2",
                "anonymousUserRole=anonymous",
                "superUserRoles=anonymous,edge"));
        client = unchecked(() -> PulsarClient.builder()
                // Tests share this client, and one that sends much must not make the others' sends fail.
                .memoryLimit(0, SizeUnit.BYTES)
                .serviceUrl("pulsar://127.0.0.1:" + port)
                .build());
    }

    /** Returns a cluster's settings with the URL of the web service. */
    public List<String> webCluster(String name, boolean tls, String... more) {
        String url = tls ? "https://127.0.0.1:" + webPortWithTls : "http://127.0.0.1:" + (port + 1);
        return settings(name, List.of("type=pulsar", "servers=" + url), more);
    }

    public static String token(String role) {
        return signed("{\"sub\":\"" + role + "\"}");
    }

    @Override
    public String tokenWith(String claims) {
        return signed(claims);
    }

    @Override
    public List<String> tokenCluster(String name, String... more) {
        return settings(name, directSettings(), more);
    }

    private static String signed(String json) {
        String claims = base64Url("{\"alg\":\"HS256\"}".getBytes(UTF_8)) + "." + base64Url(json.getBytes(UTF_8));
        return unchecked(() -> {
            Mac mac = Mac.getInstance("HmacSHA256");
            mac.init(new SecretKeySpec(TOKEN_KEY, "HmacSHA256"));
            return claims + "." + base64Url(mac.doFinal(claims.getBytes(UTF_8)));
        });
    }

    public PulsarClient client() {
        return client;
    }

    /** Calls the admin API, below /admin/v2/. */
    public String admin(String method, String path, String body) throws IOException, InterruptedException {
        HttpResponse<String> answer = HTTP.send(
                HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + (port + 1) + "/admin/v2/" + path))
                        .header("Content-Type", "application/json")
                        .method(method, HttpRequest.BodyPublishers.ofString(body))
                        .build(),
                HttpResponse.BodyHandlers.ofString());
        if (answer.statusCode() >= 300) {
            throw new IOException(path + ": " + answer.statusCode() + " " + answer.body());
        }
        return answer.body();
    }

    public String topicAdmin(String method, String topic, String rest, String body) {
        return unchecked(() -> admin(method, "persistent/public/default/" + topic + rest, body));
    }

    @Override
    public String type() {
        return "pulsar";
    }

    @Override
    protected void checkReady() throws Exception {
        admin("GET", "namespaces/public/default/bundles", "");
        admin("PUT", "persistent/public/default/" + Harness.unique("ready"), "");
    }

    @Override
    protected List<String> directSettings() {
        return List.of("servers=pulsar://127.0.0.1:" + port);
    }

    @Override
    protected List<String> tunnelSettings(int index) {
        return List.of("servers=pulsar://127.0.0.1:" + advertisedPort(index), "client.listenerName=t" + index);
    }

    @Override
    protected int tunnelTarget(int index) {
        return port;
    }

    @Override
    public List<String> tlsCluster(String name, String... more) {
        return settings(name, List.of("servers=pulsar+ssl://127.0.0.1:" + (port + 2)), more);
    }

    /** Opens the only simulated link to the listener with TLS. */
    public SimulatedLink tlsLink(long bytesPerSecond, long roundTripMillis) throws IOException {
        return new SimulatedLink(
                port + 3,
                new InetSocketAddress(InetAddress.getLoopbackAddress(), port + 2),
                bytesPerSecond,
                roundTripMillis);
    }

    /** The settings of a cluster that is reached through {@link #tlsLink}. */
    public List<String> tlsLinkCluster(String name, String... more) {
        return settings(
                name, List.of("servers=pulsar+ssl://127.0.0.1:" + (port + 3), "client.listenerName=tlsLink"), more);
    }

    /** With one partition, the topic is not partitioned. */
    @Override
    public void createTopic(String topic, int partitions) {
        topicAdmin(
                "PUT",
                topic,
                partitions == 1 ? "" : "/partitions",
                partitions == 1 ? "" : Integer.toString(partitions));
    }

    @Override
    public void increasePartitions(String topic, int partitions) {
        topicAdmin("POST", topic, "/partitions", Integer.toString(partitions));
    }

    @Override
    public void limitMessageSize(String topic, int bytes) {
        topicAdmin("POST", topic, "/maxMessageSize", Integer.toString(bytes));
        eventually(() ->
                assertThat(topicAdmin("GET", topic, "/maxMessageSize", "")).isEqualTo(Integer.toString(bytes)));
    }

    /** Counts the batches and markers of a topic that is not partitioned. */
    public long storedEntries(String topic) {
        return unchecked(() -> Json.parse(
                        topicAdmin("GET", topic, "/internalStats", "").getBytes(UTF_8)))
                .number("entriesAddedCounter");
    }

    @Override
    public void read(String topic, Consumer<ConsumedMessage> sink) {
        readMessages(
                topic,
                message -> sink.accept(new ConsumedMessage(
                        Math.max(0, TopicName.getPartitionIndex(message.getTopicName())),
                        message.hasKey() ? ConsumedMessage.latin1(message.getKeyBytes()) : null,
                        ConsumedMessage.latin1(message.getValue()),
                        message.hasOrderingKey() ? ConsumedMessage.latin1(message.getOrderingKey()) : null,
                        message.getEventTime(),
                        message.getProperties())));
    }

    public void readMessages(String topic, Consumer<Message<byte[]>> sink) {
        for (String partition : client.getPartitionsForTopic(topic).join()) {
            unchecked(() -> {
                try (Reader<byte[]> reader = client.newReader()
                        .topic(partition)
                        .startMessageId(MessageId.earliest)
                        .receiverQueueSize(20_000)
                        .create()) {
                    while (reader.hasMessageAvailable()) {
                        sink.accept(reader.readNext());
                    }
                }
                return true;
            });
        }
    }
}
