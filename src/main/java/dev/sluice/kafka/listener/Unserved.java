package dev.sluice.kafka.listener;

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

/** The answers for consumers and administrators. Each has an error that clients report, and do not retry. */
final class Unserved {
    static final String REASON = "Sluice's listener serves only producers";

    private Unserved() {}

    static Reply refuse(Request request) {
        if (request.api == ApiKeys.FETCH) {
            return request.reply(refuseFetch(request.read(FetchRequestData::new)));
        }
        ApiException error = request.api == ApiKeys.LIST_OFFSETS
                ? new TopicAuthorizationException(REASON)
                : new UnsupportedVersionException(REASON);
        // A version that kafka-clients does not know, or for which it has no such answer, ends the connection.
        return request.read((body, version) -> request.reply(AbstractRequest.parseRequest(request.api, version, body)
                .request
                .getErrorResponse(error)
                .data()));
    }

    /** The stock answer has its error at the top, which the Java consumer retries for ever. */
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
