package dev.sluice.upstream.pulsar;

import dev.sluice.config.ClusterSettings;
import dev.sluice.upstream.ClusterInspector;
import dev.sluice.upstream.Finding;
import dev.sluice.upstream.Traffic;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.login.TokenSource;
import dev.sluice.upstream.pulsar.client.ClusterClient;
import dev.sluice.upstream.pulsar.client.EntryEncoder;
import dev.sluice.upstream.pulsar.client.ProducerHandle;
import dev.sluice.upstream.pulsar.client.PulsarErrors;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import org.apache.pulsar.common.api.proto.CommandGetTopicsOfNamespace.Mode;
import org.apache.pulsar.common.naming.TopicName;

/**
 * Checks a Pulsar cluster. A producer would create a missing topic, so one is opened only on a topic that the broker
 * lists.
 */
final class PulsarInspector implements ClusterInspector {
    private final ClusterSettings cluster;
    private final ClusterClient client;

    PulsarInspector(ClusterSettings cluster) {
        this.cluster = cluster;
        this.client = ClusterClient.forRequests(cluster, new Traffic());
    }

    @Override
    public boolean usesTls() {
        return cluster.credentials().tls();
    }

    @Override
    public String tlsSwitchAdvice() {
        List<String> schemes =
                cluster.hasWebServiceUrls() ? List.of("http://", "https://") : List.of("pulsar://", "pulsar+ssl://");
        return "Use " + schemes.get(usesTls() ? 0 : 1) + " in " + cluster.key("servers");
    }

    @Override
    public String loginSettings() {
        return TokenSource.of(cluster)
                .map(TokenSource::setting)
                .orElse(cluster.key("token") + ", oauth-token-url or the client certificate");
    }

    @Override
    public List<InetSocketAddress> logIn() throws InterruptedException, ExecutionException {
        client.call(client::logIn);
        return List.of();
    }

    @Override
    public Finding checkTopic(String name, Use use) throws InterruptedException, ExecutionException {
        try {
            // A lookup proves that the namespace exists, that the agent has some permission, and that the topic's
            // broker is reachable.
            client.call(() -> client.connectToOwner(name));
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
                openAndCloseProducer(name);
            }
            return Finding.ok("topics", name + (use == Use.WRITE ? " can be written" : " exists"));
        } catch (ExecutionException e) {
            if (PulsarErrors.isNoPermission(e)) {
                return Finding.failed(
                        "topics",
                        name + ": no permission",
                        "Grant this agent's role " + action(use) + " on the topic.");
            }
            throw e;
        }
    }

    private void openAndCloseProducer(String topic) throws InterruptedException, ExecutionException {
        // Forwarding needs the encryption keys too.
        var unused = new EntryEncoder(cluster);
        client.call(() -> client.partitionCount(topic).thenCompose(partitions -> {
            ProducerHandle producer = client.openProducer(ClusterClient.partitionName(topic, partitions, 0), null);
            return producer.opened().thenCompose(opened -> producer.close());
        }));
    }

    /** Returns empty if the agent may not list topics. */
    private Optional<Boolean> exists(TopicName topic) throws InterruptedException, ExecutionException {
        try {
            return Optional.of(client
                    .await(client.stock()
                            .getLookup()
                            .getTopicsUnderNamespace(topic.getNamespaceObject(), Mode.PERSISTENT, null, null))
                    .getTopics()
                    .stream()
                    .anyMatch(listed ->
                            TopicName.get(listed).getPartitionedTopicName().equals(topic.toString())));
        } catch (ExecutionException e) {
            if (PulsarErrors.isNoPermission(e)) {
                return Optional.empty();
            }
            throw e;
        }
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
        client.close();
    }
}
