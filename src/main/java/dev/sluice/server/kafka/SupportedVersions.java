package dev.sluice.server.kafka;

import dev.sluice.server.kafka.protocol.Request;
import java.util.List;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.ApiVersionsResponseData.ApiVersion;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;

/**
 * The API versions that the listener advertises. A client that negotiates versions fails at once if it needs any other.
 */
final class SupportedVersions {
    private static final List<ApiVersion> SUPPORTED = List.of(
            // From version 13 on, topics are identified by id.
            range(ApiKeys.PRODUCE, 0, 12),
            range(ApiKeys.METADATA, 0, 12),
            range(ApiKeys.API_VERSIONS, 0, 4),
            range(ApiKeys.SASL_HANDSHAKE, 0, 1),
            range(ApiKeys.SASL_AUTHENTICATE, 0, 2),
            range(ApiKeys.FIND_COORDINATOR, 0, 4),
            range(ApiKeys.INIT_PRODUCER_ID, 0, 4),
            range(ApiKeys.ADD_PARTITIONS_TO_TXN, 0, 3),
            range(ApiKeys.END_TXN, 0, 3),
            // Advertised, but always refused: librdkafka enables record batches and zstd only if the broker supports
            // Fetch.
            range(ApiKeys.FETCH, 4, 11),
            range(ApiKeys.LIST_OFFSETS, 1, 5));

    private SupportedVersions() {}

    static boolean supports(Request request) {
        for (ApiVersion range : SUPPORTED) {
            if (range.apiKey() == request.api.id) {
                return request.version >= range.minVersion() && request.version <= range.maxVersion();
            }
        }
        return false;
    }

    static ApiVersionsResponseData response(Errors error) {
        ApiVersionsResponseData response = new ApiVersionsResponseData().setErrorCode(error.code());
        SUPPORTED.forEach(range -> response.apiKeys().add(range.duplicate()));
        return response;
    }

    private static ApiVersion range(ApiKeys api, int min, int max) {
        return new ApiVersion().setApiKey(api.id).setMinVersion((short) min).setMaxVersion((short) max);
    }
}
