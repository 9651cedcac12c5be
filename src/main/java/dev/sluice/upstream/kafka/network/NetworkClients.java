package dev.sluice.upstream.kafka.network;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.function.Function;
import org.apache.kafka.clients.ApiVersions;
import org.apache.kafka.clients.CommonClientConfigs;
import org.apache.kafka.clients.HostResolver;
import org.apache.kafka.clients.ManualMetadataUpdater;
import org.apache.kafka.clients.MetadataRecoveryStrategy;
import org.apache.kafka.clients.NetworkClient;
import org.apache.kafka.common.config.AbstractConfig;
import org.apache.kafka.common.metrics.Metrics;
import org.apache.kafka.common.network.ChannelBuilder;
import org.apache.kafka.common.network.NetworkReceive;
import org.apache.kafka.common.network.Selector;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.requests.ApiVersionsRequest;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.utils.LogContext;
import org.apache.kafka.common.utils.Time;

/** Creates Kafka's network layer without its own timeouts, back-off and metadata, which the agent provides. */
final class NetworkClients {
    private static final int MAX_IN_FLIGHT_REQUESTS = 5;

    /** Turns the network layer's fixed timeouts off. */
    private static final int NEVER_MILLIS = Integer.MAX_VALUE;

    private NetworkClients() {}

    static NetworkClient create(
            AbstractConfig config,
            ChannelBuilder channels,
            Metrics metrics,
            Time time,
            HostResolver resolver,
            Function<String, Connection> connectionById) {
        Selector selector =
                new Selector(
                        NetworkReceive.UNLIMITED,
                        Selector.NO_IDLE_TIMEOUT_MS,
                        metrics,
                        time,
                        "sluice",
                        Map.of(),
                        false,
                        channels,
                        new LogContext()) {
                    /** Records an immediate failure, such as a missing route, which Kafka only logs. */
                    @Override
                    public void connect(
                            String id, InetSocketAddress address, int sendBufferBytes, int receiveBufferBytes)
                            throws IOException {
                        try {
                            super.connect(id, address, sendBufferBytes, receiveBufferBytes);
                        } catch (IOException e) {
                            throw connectionById.apply(id).progress.failed(e);
                        }
                    }
                };
        return new NetworkClient(
                new ManualMetadataUpdater(),
                /* metadata= */ null,
                selector,
                config.getString(CommonClientConfigs.CLIENT_ID_CONFIG),
                MAX_IN_FLIGHT_REQUESTS,
                /* reconnectBackoffMs= */ 0,
                /* reconnectBackoffMax= */ 0,
                config.getInt(CommonClientConfigs.SEND_BUFFER_CONFIG),
                config.getInt(CommonClientConfigs.RECEIVE_BUFFER_CONFIG),
                NEVER_MILLIS,
                NEVER_MILLIS,
                NEVER_MILLIS,
                time,
                /* discoverBrokerVersions= */ true,
                new ApiVersions(),
                /* throttleTimeSensor= */ null,
                new LogContext(),
                resolver,
                /* clientTelemetrySender= */ null,
                Long.MAX_VALUE,
                MetadataRecoveryStrategy.NONE);
    }

    /** Returns the request with which any client may ask a broker for its versions, with its size in front. */
    static byte[] apiVersionsFrame() {
        ByteBuffer request = new ApiVersionsRequest.Builder()
                .build((short) 0)
                .serializeWithHeader(new RequestHeader(ApiKeys.API_VERSIONS, (short) 0, "", 0));
        return ByteBuffer.allocate(Integer.BYTES + request.remaining())
                .putInt(request.remaining())
                .put(request)
                .array();
    }
}
