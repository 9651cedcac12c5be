package dev.sluice.kafka;

import dev.sluice.forward.Fault;
import dev.sluice.forward.Fault.Scope;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.util.Objects;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.InvalidConfigurationException;
import org.apache.kafka.common.errors.InvalidProducerEpochException;
import org.apache.kafka.common.errors.InvalidTimestampException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.InvalidTxnTimeoutException;
import org.apache.kafka.common.errors.ProducerFencedException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.errors.SslAuthenticationException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.TransactionalIdAuthorizationException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.errors.UnsupportedVersionException;
import org.jspecify.annotations.Nullable;

/** What the client's errors mean: whose fault each is, and how to say it. */
final class Faults {
    private Faults() {}

    /** With several in one batch, the client calls them all invalid records, and only the text tells them apart. */
    static boolean isTimestamp(Exception error) {
        return error instanceof InvalidTimestampException
                || (error instanceof InvalidRecordException
                        && String.valueOf(error.getMessage()).startsWith("Timestamp "));
    }

    static boolean isTooLarge(Exception error) {
        return error instanceof RecordTooLargeException;
    }

    /** Whether the broker will never take this record, whatever else is mended. */
    static boolean isHopeless(Exception error) {
        return isTooLarge(error) || (error instanceof InvalidRecordException && !isTimestamp(error));
    }

    static Fault explain(Throwable error, Scope otherwise) {
        String detail = Fault.rootMessage(error);
        return Fault.causes(error)
                .map(cause -> known(cause, detail))
                .filter(Objects::nonNull)
                .findFirst()
                .orElseGet(() -> new Fault(otherwise, detail));
    }

    private static @Nullable Fault known(Throwable cause, String detail) {
        if (cause instanceof TopicAuthorizationException) {
            return new Fault(Scope.TOPIC, "no permission: the broker does not authorize this agent for the topic");
        }
        if (cause instanceof UnknownTopicOrPartitionException) {
            return new Fault(Scope.TOPIC, "the topic does not exist, and the broker does not create it");
        }
        if (cause instanceof InvalidTopicException) {
            return new Fault(Scope.TOPIC, "the broker does not allow this topic name: " + detail);
        }
        if (cause instanceof SslAuthenticationException) {
            return new Fault(Scope.CLUSTER, "the TLS handshake failed; check the certificates: " + detail);
        }
        if (cause instanceof AuthenticationException) {
            return new Fault(Scope.CLUSTER, "the login failed: " + detail);
        }
        if (cause instanceof TransactionalIdAuthorizationException || cause instanceof InvalidTxnTimeoutException) {
            return new Fault(Scope.CLUSTER, "the broker refuses transactions, which exactly-once needs: " + detail);
        }
        if (cause instanceof AuthorizationException) {
            return new Fault(Scope.CLUSTER, "no permission: " + detail);
        }
        if (cause instanceof UnsupportedVersionException) {
            return new Fault(Scope.CLUSTER, "the broker lacks something that this cluster's settings need: " + detail);
        }
        if (cause instanceof ProducerFencedException || cause instanceof InvalidProducerEpochException) {
            return new Fault(Scope.LINK, "a transaction timed out or was fenced");
        }
        if (cause instanceof ConfigException && detail.startsWith("No resolvable bootstrap")) {
            return new Fault(Scope.LINK, "the name of no server can be resolved");
        }
        if (cause instanceof IOException
                || cause instanceof GeneralSecurityException
                || cause instanceof ConfigException
                || cause.getClass() == InvalidConfigurationException.class) {
            return new Fault(Scope.CLUSTER, "the credentials or client settings cannot be used: " + detail);
        }
        return null;
    }
}
