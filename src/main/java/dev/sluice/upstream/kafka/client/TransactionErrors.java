package dev.sluice.upstream.kafka.client;

import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import org.apache.kafka.common.protocol.Errors;

/** The meaning of the coordinators' error codes that are not simply retried. */
public final class TransactionErrors {
    private TransactionErrors() {}

    public static UpstreamException fenced() {
        return new UpstreamException(Scope.LINK, "a transaction timed out or was fenced");
    }

    public static boolean isFenced(Errors error) {
        return switch (error) {
            case PRODUCER_FENCED,
                    INVALID_PRODUCER_EPOCH,
                    INVALID_PRODUCER_ID_MAPPING,
                    UNKNOWN_PRODUCER_ID,
                    INVALID_TXN_STATE,
                    TRANSACTION_ABORTABLE,
                    TRANSACTION_COORDINATOR_FENCED -> true;
            default -> false;
        };
    }

    public static UpstreamException translate(Errors error, String transactionalId) {
        return switch (error) {
            case TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
                    INVALID_TRANSACTION_TIMEOUT,
                    CLUSTER_AUTHORIZATION_FAILED,
                    UNSUPPORTED_VERSION,
                    UNSUPPORTED_FOR_MESSAGE_FORMAT,
                    INVALID_REQUEST ->
                new UpstreamException(
                        Scope.CLUSTER, "the broker refuses transactions, which exactly-once needs: " + error.message());
            case GROUP_AUTHORIZATION_FAILED ->
                new UpstreamException(
                        Scope.CLUSTER,
                        "no permission for the transactions of exactly-once: they need to read the group "
                                + transactionalId);
            // The next session starts with another transactional id, and finds out how this transaction has ended.
            default ->
                isFenced(error)
                        ? fenced()
                        : new UpstreamException(Scope.LINK, "a transaction failed: " + error.message());
        };
    }

    public static UpstreamException anchorRefused(String anchorTopic) {
        return new UpstreamException(
                Scope.CLUSTER,
                "no permission for the transactions of exactly-once: they need to read the topic " + anchorTopic
                        + ", and to create it if it is missing");
    }
}
