package dev.sluice.server.kafka;

import dev.sluice.server.kafka.protocol.Request;
import dev.sluice.server.kafka.protocol.Response;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.UnsupportedVersionException;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchRequestData.FetchTopic;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.FetchResponseData.FetchableTopicResponse;
import org.apache.kafka.common.message.FetchResponseData.PartitionData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.MemoryRecords;
import org.apache.kafka.common.requests.AbstractRequest;

/**
 * Responses to the requests of consumers and admin clients. Each has an error that clients report instead of retrying.
 */
final class UnsupportedApis {
    static final String REASON = "Sluice's listener serves only producers";

    private UnsupportedApis() {}

    static Response refuse(Request request) {
        if (request.api == ApiKeys.FETCH) {
            return request.respond(refuseFetch(request.read(FetchRequestData::new)));
        }
        ApiException error = request.api == ApiKeys.LIST_OFFSETS
                ? new TopicAuthorizationException(REASON)
                : new UnsupportedVersionException(REASON);
        // If kafka-clients does not know the version, or has no error response for it, the connection is closed.
        return request.read((body, version) -> request.respond(AbstractRequest.parseRequest(request.api, version, body)
                .request
                .getErrorResponse(error)
                .data()));
    }

    /** Kafka's default error response has a top-level error, on which the Java consumer retries for ever. */
    private static FetchResponseData refuseFetch(FetchRequestData fetch) {
        FetchResponseData response = new FetchResponseData();
        for (FetchTopic topic : fetch.topics()) {
            FetchableTopicResponse refused = new FetchableTopicResponse().setTopic(topic.topic());
            for (FetchPartition partition : topic.partitions()) {
                refused.partitions()
                        .add(new PartitionData()
                                .setPartitionIndex(partition.partition())
                                .setErrorCode(Errors.TOPIC_AUTHORIZATION_FAILED.code())
                                .setHighWatermark(-1)
                                .setRecords(MemoryRecords.EMPTY));
            }
            response.responses().add(refused);
        }
        return response;
    }
}
