package dev.sluice.kafka.listener;

import java.util.List;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.ApiVersionsResponseData.ApiVersion;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;

/** The requests that the listener offers. A client that negotiates fails at once when it needs any other. */
final class Versions {
    private static final List<ApiVersion> OFFERED = List.of(
            // From version 13 on, topics go by id.
            offer(ApiKeys.PRODUCE, 0, 12),
            offer(ApiKeys.METADATA, 0, 12),
            offer(ApiKeys.API_VERSIONS, 0, 4),
            offer(ApiKeys.SASL_HANDSHAKE, 0, 1),
            offer(ApiKeys.SASL_AUTHENTICATE, 0, 2),
            offer(ApiKeys.FIND_COORDINATOR, 0, 4),
            offer(ApiKeys.INIT_PRODUCER_ID, 0, 4),
            offer(ApiKeys.ADD_PARTITIONS_TO_TXN, 0, 3),
            offer(ApiKeys.END_TXN, 0, 3),
            // Offered only to be refused. librdkafka makes record batches and zstd depend on Fetch.
            offer(ApiKeys.FETCH, 4, 11),
            offer(ApiKeys.LIST_OFFSETS, 1, 5));

    private Versions() {}

    static boolean offers(Request request) {
        for (ApiVersion offer : OFFERED) {
            if (offer.apiKey() == request.api.id) {
                return request.version >= offer.minVersion() && request.version <= offer.maxVersion();
            }
        }
        return false;
    }

    static ApiVersionsResponseData response(Errors error) {
        ApiVersionsResponseData response = new ApiVersionsResponseData().setErrorCode(error.code());
        OFFERED.forEach(offer -> response.apiKeys().add(offer.duplicate()));
        return response;
    }

    private static ApiVersion offer(ApiKeys api, int min, int max) {
        return new ApiVersion().setApiKey(api.id).setMinVersion((short) min).setMaxVersion((short) max);
    }
}
