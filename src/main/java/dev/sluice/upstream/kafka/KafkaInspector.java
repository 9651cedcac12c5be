package dev.sluice.upstream.kafka;

import dev.sluice.config.ClusterSettings;
import dev.sluice.upstream.ClusterInspector;
import dev.sluice.upstream.Finding;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.kafka.client.KafkaClientConfig;
import dev.sluice.upstream.kafka.client.KafkaErrors;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;
import org.apache.kafka.clients.admin.QuorumInfo;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.jspecify.annotations.Nullable;

/** Checks a Kafka cluster with read-only requests of the admin client. */
final class KafkaInspector implements ClusterInspector {
    private final ClusterSettings cluster;
    private final String agentName;
    private @Nullable Admin admin;
    private Collection<Node> brokers = List.of();

    KafkaInspector(ClusterSettings cluster, String agentName) {
        this.cluster = cluster;
        this.agentName = agentName;
    }

    @Override
    public int defaultPort() {
        return 9092;
    }

    @Override
    public boolean usesTls() {
        String protocol = cluster.client().get("security.protocol");
        return protocol != null
                ? protocol.toUpperCase(Locale.ROOT).endsWith("SSL")
                : cluster.credentials().tls();
    }

    @Override
    public String tlsSwitchAdvice() {
        return "Set " + cluster.key("tls") + "=" + !usesTls();
    }

    @Override
    public String loginSettings() {
        return cluster.key("username") + ", password and sasl-mechanism";
    }

    @Override
    public List<InetSocketAddress> logIn()
            throws IOException, InterruptedException, ExecutionException, TimeoutException {
        Map<String, Object> config = KafkaClientConfig.admin(KafkaClientConfig.producer(cluster, agentName));
        admin = Admin.create(config);
        try {
            brokers = await(admin().describeCluster().nodes());
        } catch (TimeoutException timeout) {
            brokers = brokersNamedByFirstServer(config);
            if (brokers.isEmpty()) {
                throw timeout;
            }
        }
        return brokers.stream()
                .map(broker -> InetSocketAddress.createUnresolved(broker.host(), broker.port()))
                .toList();
    }

    /**
     * Uses a consumer, because the admin client connects only to advertised addresses, and those may be what is
     * misconfigured.
     */
    private List<Node> brokersNamedByFirstServer(Map<String, Object> config) {
        try (var consumer = new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            return consumer.listTopics(Duration.ofMillis(cluster.requestTimeoutMillis())).values().stream()
                    .flatMap(List::stream)
                    .flatMap(partition -> Stream.of(partition.inSyncReplicas()))
                    .filter(broker -> !broker.isEmpty())
                    .distinct()
                    .toList();
        } catch (org.apache.kafka.common.errors.TimeoutException e) {
            return List.of();
        }
    }

    @Override
    public Finding checkTopic(String name, Use use) throws InterruptedException, ExecutionException, TimeoutException {
        Finding forbidden =
                Finding.failed("topics", name + ": no permission", "Grant this agent's user " + use + " on the topic.");
        TopicDescription topic;
        try {
            topic = await(admin().describeTopics(
                                    List.of(name), new DescribeTopicsOptions().includeAuthorizedOperations(true))
                            .allTopicNames())
                    .values()
                    .iterator()
                    .next();
        } catch (ExecutionException e) {
            if (e.getCause() instanceof UnknownTopicOrPartitionException) {
                return missing(name, use);
            }
            if (e.getCause() instanceof TopicAuthorizationException) {
                return forbidden;
            }
            throw e;
        }
        Set<AclOperation> allowed = topic.authorizedOperations();
        if (allowed != null && !allowed.contains(use == Use.WRITE ? AclOperation.WRITE : AclOperation.READ)) {
            return forbidden;
        }
        return topic.partitions().stream().anyMatch(partition -> partition.leader() == null)
                ? Finding.failed("topics", name + " has a partition without a leader", "Bring its brokers back.")
                : Finding.ok("topics", name + " can be " + (use == Use.WRITE ? "written" : "read"));
    }

    private Finding missing(String name, Use use) throws InterruptedException {
        String detail = name + " does not exist";
        if (name.equals(cluster.anchorTopic())) {
            return Finding.warning("topics", detail, "Create it, or grant this agent's user CREATE on it.");
        }
        return (use == Use.READ ? Optional.of(false) : createsTopics())
                .map(creates -> creates
                        ? Finding.ok("topics", detail + " yet, and the broker creates topics on use")
                        : Finding.failed("topics", detail, "Create it, or correct its name in the configuration."))
                .orElse(Finding.warning("topics", detail, "Create it, unless the broker creates topics on use."));
    }

    private Optional<Boolean> createsTopics() throws InterruptedException {
        ConfigResource broker = new ConfigResource(
                ConfigResource.Type.BROKER, brokers.iterator().next().idString());
        return awaitOptional(admin().describeConfigs(List.of(broker)).all())
                .map(all -> all.get(broker))
                .map(config -> config.get("auto.create.topics.enable"))
                .map(entry -> Boolean.parseBoolean(entry.value()));
    }

    /**
     * Queries a transactional id that has the agent's prefix but is never used, so a running agent is not disturbed.
     */
    @Override
    public List<Finding> checkDelivery() throws InterruptedException, ExecutionException, TimeoutException {
        if (!cluster.exactlyOnce()) {
            return List.of();
        }
        String prefix = KafkaClientConfig.transactionalIdPrefix(agentName);
        String id = prefix + "check";
        boolean refused = isRefused(admin().describeTransactions(List.of(id)).all())
                || isRefused(admin().listConsumerGroupOffsets(id).all());
        return List.of(
                checkTopic(cluster.anchorTopic(), Use.READ),
                refused
                        ? Finding.failed(
                                "delivery",
                                "no permission for the transactions that exactly-once needs",
                                "Grant WRITE on transactional ids, and READ on groups, with the prefix " + prefix)
                        : Finding.ok("delivery", "the agent's transactional ids and groups are not refused"));
    }

    private boolean isRefused(Future<?> answer) throws InterruptedException, TimeoutException {
        try {
            await(answer);
            return false;
        } catch (ExecutionException e) {
            return e.getCause() instanceof AuthorizationException;
        }
    }

    /** The leader of the metadata quorum reports its current time as its own last fetch timestamp. */
    @Override
    public OptionalLong clock() throws InterruptedException {
        return awaitOptional(admin().describeMetadataQuorum().quorumInfo())
                .flatMap(quorum -> quorum.voters().stream()
                        .filter(voter -> voter.replicaId() == quorum.leaderId())
                        .findFirst())
                .map(QuorumInfo.ReplicaState::lastFetchTimestamp)
                .orElse(OptionalLong.empty());
    }

    @Override
    public UpstreamException translate(Throwable error) {
        return KafkaErrors.translate(error, UpstreamException.Scope.CLUSTER);
    }

    @Override
    public void close() {
        if (admin != null) {
            admin.close(Duration.ZERO);
        }
    }

    /** Awaits information that the agent may not be authorized to read. Returns empty on any failure. */
    private <T> Optional<T> awaitOptional(Future<T> answer) throws InterruptedException {
        try {
            return Optional.of(await(answer));
        } catch (ExecutionException | TimeoutException e) {
            return Optional.empty();
        }
    }

    private <T> T await(Future<T> answer) throws InterruptedException, ExecutionException, TimeoutException {
        return answer.get(cluster.requestTimeoutMillis(), TimeUnit.MILLISECONDS);
    }

    private Admin admin() {
        return Objects.requireNonNull(admin, "log in first");
    }
}
