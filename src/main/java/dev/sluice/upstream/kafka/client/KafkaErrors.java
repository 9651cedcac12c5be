package dev.sluice.upstream.kafka.client;

import dev.sluice.runtime.Throwables;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import java.util.Objects;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.InvalidProducerEpochException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.InvalidTxnTimeoutException;
import org.apache.kafka.common.errors.ProducerFencedException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.SslAuthenticationException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.TransactionalIdAuthorizationException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.errors.UnsupportedVersionException;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** Translates Kafka's errors into messages for the user, and decides who must act on each. */
public final class KafkaErrors {
    private KafkaErrors() {}

    /** Translates an exception of kafka-clients. One that has no known meaning gets the default scope. */
    public static UpstreamException translate(Throwable error, Scope defaultScope) {
        String detail = Throwables.rootMessage(error);
        return UpstreamException.findIn(error)
                .or(() -> Throwables.causes(error)
                        .map(cause -> translateKnown(cause, detail))
                        .filter(Objects::nonNull)
                        .findFirst())
                .orElseGet(() -> new UpstreamException(defaultScope, detail));
    }

    /** Translates the error code of one partition in a response. */
    public static UpstreamException ofPartition(int partition, Errors error) {
        ApiException exception = error.exception();
        return exception instanceof RetriableException || error == Errors.UNKNOWN_SERVER_ERROR
                ? new UpstreamException(
                        Scope.TOPIC_UNAVAILABLE, "partition " + partition + " is unavailable: " + error.message())
                : translate(exception, Scope.TOPIC);
    }

    /** Returns the failure of a request that no version of the broker's protocol can express. */
    public static UpstreamException unsupported(String detail) {
        return new UpstreamException(
                Scope.CLUSTER, "the broker lacks something that this cluster's settings need: " + detail);
    }

    private static @Nullable UpstreamException translateKnown(Throwable cause, String detail) {
        if (cause instanceof TopicAuthorizationException) {
            return new UpstreamException(
                    Scope.TOPIC, "no permission: the broker does not authorize this agent for the topic");
        }
        if (cause instanceof UnknownTopicOrPartitionException) {
            return new UpstreamException(Scope.TOPIC, "the topic does not exist, and the broker does not create it");
        }
        if (cause instanceof InvalidTopicException) {
            return new UpstreamException(Scope.TOPIC, "the broker does not allow this topic name: " + detail);
        }
        if (cause instanceof SslAuthenticationException) {
            return new UpstreamException(Scope.CLUSTER, "the TLS handshake failed; check the certificates: " + detail);
        }
        if (cause instanceof AuthenticationException) {
            return new UpstreamException(Scope.CLUSTER, "the login failed: " + detail);
        }
        if (cause instanceof TransactionalIdAuthorizationException || cause instanceof InvalidTxnTimeoutException) {
            return new UpstreamException(
                    Scope.CLUSTER, "the broker refuses transactions, which exactly-once needs: " + detail);
        }
        if (cause instanceof AuthorizationException) {
            return new UpstreamException(Scope.CLUSTER, "no permission: " + detail);
        }
        if (cause instanceof UnsupportedVersionException) {
            return unsupported(detail);
        }
        if (cause instanceof ProducerFencedException || cause instanceof InvalidProducerEpochException) {
            return new UpstreamException(Scope.LINK, "a transaction timed out or was fenced");
        }
        return null;
    }
}
