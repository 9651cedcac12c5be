package dev.sluice.kafka.listener;

import dev.sluice.config.ListenerSettings;
import dev.sluice.config.Settings;
import dev.sluice.config.TopicSettings;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Names;
import dev.sluice.store.Store;
import io.vertx.core.net.SocketAddress;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataRequestData.MetadataRequestTopic;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponseBroker;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponsePartition;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponseTopic;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.FindCoordinatorRequest.CoordinatorType;
import org.jspecify.annotations.Nullable;

/** The cluster that clients see: one broker, which leads every partition of any topic that they care to name. */
public final class Topology {
    private static final int NODE = 1;
    private static final List<Integer> REPLICAS = List.of(NODE);
    private static final int MAX_ASKED_FOR = 1_000;

    private final Settings settings;
    private final Store store;

    /** The store has a topic only from its first message on, and some clients send none until they see it listed. */
    private final Set<String> askedFor = new LinkedHashSet<>();

    Topology(Settings settings, Store store) {
        this.settings = settings;
        this.store = store;
    }

    /** By this an agent knows its own listener, under any address. Clients would mind a cluster id that changes. */
    public static String rack(long run) {
        return "sluice-" + Long.toHexString(run);
    }

    static int partitions(TopicSettings topic) {
        return Math.max(1, topic.partitions());
    }

    Reply metadata(Request request, SocketAddress reachedAt) {
        List<MetadataRequestTopic> named =
                request.read(MetadataRequestData::new).topics();
        MetadataResponseData response = new MetadataResponseData()
                .setClusterId("sluice-" + settings.name())
                .setControllerId(NODE);
        response.brokers().add(self(reachedAt));
        if (named == null || (named.isEmpty() && request.version == 0)) {
            allTopics().forEach(topic -> response.topics().add(describe(topic)));
        } else {
            named.stream()
                    .map(MetadataRequestTopic::name)
                    .distinct()
                    .forEach(topic -> response.topics().add(lookUp(topic)));
        }
        return request.reply(response);
    }

    Reply coordinator(Request request, SocketAddress reachedAt) {
        FindCoordinatorRequestData asked = request.read(FindCoordinatorRequestData::new);
        MetadataResponseBroker self = self(reachedAt);
        boolean served = asked.keyType() == CoordinatorType.TRANSACTION.id();
        short error = (served ? Errors.NONE : Errors.GROUP_AUTHORIZATION_FAILED).code();
        String message = served ? null : Unserved.REASON + ", and has no consumer groups";
        FindCoordinatorResponseData response = new FindCoordinatorResponseData();
        if (request.version < 4) {
            response.setErrorCode(error)
                    .setErrorMessage(message)
                    .setNodeId(NODE)
                    .setHost(self.host())
                    .setPort(self.port());
        }
        for (String key : asked.coordinatorKeys()) {
            response.coordinators()
                    .add(new FindCoordinatorResponseData.Coordinator()
                            .setKey(key)
                            .setErrorCode(error)
                            .setErrorMessage(message)
                            .setNodeId(NODE)
                            .setHost(self.host())
                            .setPort(self.port()));
        }
        return request.reply(response);
    }

    private MetadataResponseBroker self(SocketAddress reachedAt) {
        ListenerSettings listener = settings.kafka();
        return new MetadataResponseBroker()
                .setNodeId(NODE)
                .setHost(listener.advertisedHost().orElseGet(reachedAt::hostAddress))
                .setPort(listener.advertisedPort() > 0 ? listener.advertisedPort() : reachedAt.port())
                .setRack(rack(store.run()));
    }

    private Set<String> allTopics() {
        Set<String> all = new TreeSet<>(askedFor);
        all.addAll(settings.topics().keySet());
        store.topics().forEach(topic -> all.add(topic.name()));
        return all;
    }

    private MetadataResponseTopic lookUp(@Nullable String topic) {
        if (topic == null) {
            return new MetadataResponseTopic().setErrorCode(Errors.UNKNOWN_TOPIC_ID.code());
        }
        try {
            askedFor.add(Names.check("topic", topic));
        } catch (InvalidMessageException e) {
            return new MetadataResponseTopic().setName(topic).setErrorCode(Errors.INVALID_TOPIC_EXCEPTION.code());
        }
        if (askedFor.size() > MAX_ASKED_FOR) {
            askedFor.remove(askedFor.iterator().next());
        }
        return describe(topic);
    }

    private MetadataResponseTopic describe(String topic) {
        return new MetadataResponseTopic()
                .setName(topic)
                .setPartitions(IntStream.range(0, partitions(settings.topic(topic)))
                        .mapToObj(index -> new MetadataResponsePartition()
                                .setPartitionIndex(index)
                                .setLeaderId(NODE)
                                .setLeaderEpoch(0)
                                .setReplicaNodes(REPLICAS)
                                .setIsrNodes(REPLICAS))
                        .toList());
    }
}
