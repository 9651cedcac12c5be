package dev.sluice.upstream.kafka.metadata;

import dev.sluice.upstream.kafka.network.BlockingClient;
import dev.sluice.upstream.kafka.network.BrokerAddress;
import dev.sluice.upstream.kafka.network.Transport;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeConfigsRequestData.DescribeConfigsResource;
import org.apache.kafka.common.message.DescribeConfigsResponseData.DescribeConfigsResourceResult;
import org.apache.kafka.common.message.DescribeConfigsResponseData.DescribeConfigsResult;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData.Coordinator;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.DescribeConfigsRequest;
import org.apache.kafka.common.requests.DescribeConfigsResponse;
import org.apache.kafka.common.requests.FindCoordinatorRequest;
import org.apache.kafka.common.requests.FindCoordinatorRequest.CoordinatorType;
import org.apache.kafka.common.requests.FindCoordinatorResponse;
import org.jspecify.annotations.Nullable;

/** Requests for a cluster's settings and coordinators. */
public final class Lookups {
    private Lookups() {}

    /**
     * Returns the named settings of a topic or a broker. Settings that the broker does not reveal to this agent are
     * left out.
     *
     * @param broker null if any broker can answer
     */
    public static Map<String, String> settings(
            BlockingClient client, @Nullable BrokerAddress broker, ConfigResource resource, String... names)
            throws InterruptedException {
        Transport.Outcome outcome = client.await(
                client.submit(broker, describeConfigs(resource.type(), List.of(resource.name()), List.of(names))));
        if (outcome instanceof Transport.Unsupported) {
            return Map.of();
        }
        return settingsByResource(BlockingClient.responseOf(outcome, DescribeConfigsResponse.class))
                .getOrDefault(resource.name(), Map.of());
    }

    static DescribeConfigsRequest.Builder describeConfigs(
            ConfigResource.Type type, List<String> resources, List<String> names) {
        return new DescribeConfigsRequest.Builder(new DescribeConfigsRequestData()
                .setResources(resources.stream()
                        .map(resource -> new DescribeConfigsResource()
                                .setResourceType(type.id())
                                .setResourceName(resource)
                                .setConfigurationKeys(names))
                        .toList()));
    }

    /** Leaves out the resources for which the broker has reported an error. */
    static Map<String, Map<String, String>> settingsByResource(DescribeConfigsResponse response) {
        Map<String, Map<String, String>> byResource = new HashMap<>();
        for (DescribeConfigsResult result : response.data().results()) {
            if (result.errorCode() == Errors.NONE.code()) {
                Map<String, String> settings = new HashMap<>();
                for (DescribeConfigsResourceResult setting : result.configs()) {
                    if (setting.value() != null) {
                        settings.put(setting.name(), setting.value());
                    }
                }
                byResource.put(result.resourceName(), settings);
            }
        }
        return byResource;
    }

    /**
     * Starts to look for the coordinator of a group or a transactional id. The result carries the broker's error code.
     */
    public static CompletableFuture<Coordinator> coordinator(BlockingClient client, CoordinatorType type, String key) {
        return client.submit(null, findCoordinator(type, key))
                .thenApply(outcome -> coordinatorIn(BlockingClient.responseOf(outcome, FindCoordinatorResponse.class)));
    }

    public static FindCoordinatorRequest.Builder findCoordinator(CoordinatorType type, @Nullable String key) {
        return new FindCoordinatorRequest.Builder(
                new FindCoordinatorRequestData().setKeyType(type.id()).setKey(key));
    }

    /** A missing or empty response counts as the error that the coordinator is not available. */
    public static Coordinator coordinatorIn(@Nullable FindCoordinatorResponse response) {
        return response == null || response.coordinators().isEmpty()
                ? new Coordinator().setErrorCode(Errors.COORDINATOR_NOT_AVAILABLE.code())
                : response.coordinators().get(0);
    }
}
