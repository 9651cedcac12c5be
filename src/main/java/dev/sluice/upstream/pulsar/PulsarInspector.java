package dev.sluice.upstream.pulsar;

import dev.sluice.config.ClusterSettings;
import dev.sluice.runtime.Throwables;
import dev.sluice.upstream.ClusterInspector;
import dev.sluice.upstream.Finding;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.pulsar.client.PulsarClientConfig;
import dev.sluice.upstream.pulsar.client.PulsarConnection;
import dev.sluice.upstream.pulsar.client.PulsarErrors;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.PulsarClientException.AuthorizationException;
import org.apache.pulsar.client.impl.PulsarClientImpl;
import org.apache.pulsar.common.api.proto.CommandGetTopicsOfNamespace.Mode;
import org.apache.pulsar.common.naming.TopicName;
import org.jspecify.annotations.Nullable;

/**
 * Checks a Pulsar cluster. A producer would create a missing topic, so one is opened only on a topic that the broker
 * lists.
 */
final class PulsarInspector implements ClusterInspector {
    private final ClusterSettings cluster;
    private @Nullable PulsarConnection connection;

    PulsarInspector(ClusterSettings cluster) {
        this.cluster = cluster;
    }

    @Override
    public int defaultPort() {
        return usesTls() ? 6651 : 6650;
    }

    @Override
    public boolean usesTls() {
        return cluster.servers().startsWith("pulsar+ssl://");
    }

    @Override
    public String tlsSwitchAdvice() {
        return "Use " + (usesTls() ? "pulsar://" : "pulsar+ssl://") + " in " + cluster.key("servers");
    }

    @Override
    public String loginSettings() {
        return cluster.key("token") + " or the client certificate";
    }

    @Override
    public List<InetSocketAddress> logIn()
            throws IOException, InterruptedException, ExecutionException, TimeoutException {
        PulsarConnection open = new PulsarConnection(cluster, bytes -> {});
        connection = open;
        await(CompletableFuture.anyOf(open.tlsFailure, open.client.getConnectionToServiceUrl()));
        return List.of();
    }

    @Override
    public Finding checkTopic(String name, Use use) throws InterruptedException, ExecutionException, TimeoutException {
        try {
            // A lookup proves that the namespace exists, that the agent has some permission, and that the topic's
            // broker is reachable.
            await(client().getConnection(name));
            Optional<Boolean> exists = exists(TopicName.get(name));
            if (exists.isEmpty()) {
                return Finding.warning(
                        "topics",
                        name + " can be looked up, but this agent may not list topics",
                        "See that it exists, and that the agent may " + action(use) + ".");
            }
            if (!exists.get()) {
                return use == Use.READ
                        ? Finding.failed("topics", name + " does not exist", "Create it, or correct its name.")
                        : Finding.warning(
                                "topics",
                                name + " does not exist",
                                "Create it, unless the broker creates topics on use.");
            }
            if (use == Use.WRITE) {
                await(PulsarClientConfig.producer(client(), cluster)
                        .topic(name)
                        .createAsync()
                        .thenCompose(Producer::closeAsync));
            }
            return Finding.ok("topics", name + (use == Use.WRITE ? " can be written" : " exists"));
        } catch (ExecutionException e) {
            if (isRefusal(e)) {
                return Finding.failed(
                        "topics",
                        name + ": no permission",
                        "Grant this agent's role " + action(use) + " on the topic.");
            }
            throw e;
        }
    }

    /** Returns empty if the agent may not list topics. */
    private Optional<Boolean> exists(TopicName topic)
            throws InterruptedException, ExecutionException, TimeoutException {
        try {
            return Optional.of(await(client().getLookup()
                            .getTopicsUnderNamespace(topic.getNamespaceObject(), Mode.PERSISTENT, null, null))
                    .getTopics()
                    .stream()
                    .anyMatch(listed ->
                            TopicName.get(listed).getPartitionedTopicName().equals(topic.toString())));
        } catch (ExecutionException e) {
            if (isRefusal(e)) {
                return Optional.empty();
            }
            throw e;
        }
    }

    private static boolean isRefusal(Throwable error) {
        return Throwables.causes(error).anyMatch(AuthorizationException.class::isInstance);
    }

    private static String action(Use use) {
        return use == Use.WRITE ? "produce" : "consume";
    }

    @Override
    public UpstreamException translate(Throwable error) {
        return PulsarErrors.translate(error);
    }

    @Override
    public void close() {
        if (connection != null) {
            connection.close();
        }
    }

    private <T> T await(CompletableFuture<T> answer) throws InterruptedException, ExecutionException, TimeoutException {
        return answer.get(cluster.requestTimeoutMillis(), TimeUnit.MILLISECONDS);
    }

    private PulsarClientImpl client() {
        return Objects.requireNonNull(connection, "log in first").client;
    }
}
