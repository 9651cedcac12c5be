package dev.sluice.upstream.kafka.metadata;

import dev.sluice.upstream.kafka.network.BlockingClient;
import dev.sluice.upstream.kafka.network.BrokerAddress;
import dev.sluice.upstream.kafka.network.Transport;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeConfigsRequestData.DescribeConfigsResource;
import org.apache.kafka.common.message.DescribeConfigsResponseData.DescribeConfigsResourceResult;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData.Coordinator;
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
        DescribeConfigsRequestData request = new DescribeConfigsRequestData()
                .setResources(List.of(new DescribeConfigsResource()
                        .setResourceType(resource.type().id())
                        .setResourceName(resource.name())
                        .setConfigurationKeys(List.of(names))));
        Transport.Outcome outcome = client.await(client.submit(broker, new DescribeConfigsRequest.Builder(request)));
        if (outcome instanceof Transport.Unsupported) {
            return Map.of();
        }
        return BlockingClient.responseOf(outcome, DescribeConfigsResponse.class).data().results().stream()
                .flatMap(result -> result.configs().stream())
                .filter(setting -> setting.value() != null)
                .collect(Collectors.toMap(
                        DescribeConfigsResourceResult::name,
                        DescribeConfigsResourceResult::value,
                        (first, second) -> first));
    }

    /**
     * Starts to look for the coordinator of a group or a transactional id. The result carries the broker's error code.
     */
    public static CompletableFuture<Coordinator> coordinator(BlockingClient client, CoordinatorType type, String key) {
        FindCoordinatorRequestData request =
                new FindCoordinatorRequestData().setKeyType(type.id()).setKey(key);
        return client.submit(null, new FindCoordinatorRequest.Builder(request))
                .thenApply(outcome -> BlockingClient.responseOf(outcome, FindCoordinatorResponse.class)
                        .coordinators()
                        .get(0));
    }
}
