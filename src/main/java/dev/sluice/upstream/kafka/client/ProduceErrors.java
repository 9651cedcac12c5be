package dev.sluice.upstream.kafka.client;

import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import java.util.Objects;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** The meaning of each error code that a broker can give for a partition of a produce request. */
public final class ProduceErrors {
    public enum Meaning {
        STORED,
        /** The batch was not stored this time. It is sent again unchanged, with fresh metadata. */
        RETRY,
        /** The batch may have been stored. It is sent again unchanged, and the broker recognizes a duplicate. */
        RETRY_IN_DOUBT,
        /** The broker's state of this producer does not match. The messages start again in a new epoch. */
        SEQUENCE_LOST,
        /** The transaction has ended without this producer. */
        FENCED,
        /** The batch is split. A single message becomes a dead letter. */
        TOO_LARGE,
        /** The named records become dead letters. If none is named, the batch is split until one is alone. */
        INVALID_RECORDS,
        /** The records get the current time. */
        INVALID_TIMESTAMPS,
        /** The next simpler codec is used. */
        UNSUPPORTED_CODEC,
        /** The topic is blocked until a person acts. */
        TOPIC_REFUSED,
        /** The cluster is blocked until a person acts. */
        CLUSTER_REFUSED
    }

    private ProduceErrors() {}

    public static Meaning meaningOf(Errors error) {
        return switch (error) {
            case NONE, DUPLICATE_SEQUENCE_NUMBER -> Meaning.STORED;
            case NOT_LEADER_OR_FOLLOWER,
                    LEADER_NOT_AVAILABLE,
                    UNKNOWN_TOPIC_OR_PARTITION,
                    UNKNOWN_TOPIC_ID,
                    REPLICA_NOT_AVAILABLE,
                    BROKER_NOT_AVAILABLE,
                    FENCED_LEADER_EPOCH,
                    UNKNOWN_LEADER_EPOCH,
                    KAFKA_STORAGE_ERROR,
                    NOT_ENOUGH_REPLICAS_AFTER_APPEND,
                    REQUEST_TIMED_OUT,
                    NETWORK_EXCEPTION,
                    UNKNOWN_SERVER_ERROR ->
                // A leader that steps down while it waits for its followers answers with one of the first few.
                Meaning.RETRY_IN_DOUBT;
            case NOT_ENOUGH_REPLICAS,
                    THROTTLING_QUOTA_EXCEEDED,
                    CORRUPT_MESSAGE,
                    CONCURRENT_TRANSACTIONS,
                    COORDINATOR_LOAD_IN_PROGRESS,
                    COORDINATOR_NOT_AVAILABLE,
                    NOT_COORDINATOR -> Meaning.RETRY;
            case OUT_OF_ORDER_SEQUENCE_NUMBER, UNKNOWN_PRODUCER_ID -> Meaning.SEQUENCE_LOST;
            case INVALID_PRODUCER_EPOCH,
                    PRODUCER_FENCED,
                    INVALID_PRODUCER_ID_MAPPING,
                    INVALID_TXN_STATE,
                    TRANSACTION_ABORTABLE -> Meaning.FENCED;
            case MESSAGE_TOO_LARGE, RECORD_LIST_TOO_LARGE -> Meaning.TOO_LARGE;
            case INVALID_RECORD -> Meaning.INVALID_RECORDS;
            case INVALID_TIMESTAMP -> Meaning.INVALID_TIMESTAMPS;
            // Azure Event Hubs refuses a codec with the second code.
            case UNSUPPORTED_COMPRESSION_TYPE, UNSUPPORTED_FOR_MESSAGE_FORMAT -> Meaning.UNSUPPORTED_CODEC;
            case TOPIC_AUTHORIZATION_FAILED, INVALID_TOPIC_EXCEPTION, POLICY_VIOLATION, INVALID_REQUEST ->
                Meaning.TOPIC_REFUSED;
            case CLUSTER_AUTHORIZATION_FAILED,
                    TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
                    INVALID_REQUIRED_ACKS,
                    UNSUPPORTED_VERSION,
                    SASL_AUTHENTICATION_FAILED -> Meaning.CLUSTER_REFUSED;
            // The protocol allows no other code here. Keeping the batch can neither lose nor repeat it.
            default -> Meaning.RETRY_IN_DOUBT;
        };
    }

    /** Describes an error that may pass by itself. */
    public static UpstreamException unavailable(Errors error, int partition, @Nullable String detail) {
        String reason =
                switch (error) {
                    case NOT_ENOUGH_REPLICAS, NOT_ENOUGH_REPLICAS_AFTER_APPEND -> "has too few replicas in sync";
                    case REQUEST_TIMED_OUT -> "has too few replicas that acknowledge in time";
                    case NOT_LEADER_OR_FOLLOWER, LEADER_NOT_AVAILABLE -> "has no leader";
                    case THROTTLING_QUOTA_EXCEEDED -> "is throttled by the broker's quota";
                    default -> "cannot be written: " + Objects.requireNonNullElse(detail, error.message());
                };
        return new UpstreamException(Scope.TOPIC_UNAVAILABLE, "partition " + partition + " " + reason);
    }
}
