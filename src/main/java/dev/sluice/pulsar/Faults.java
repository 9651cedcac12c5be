package dev.sluice.pulsar;

import dev.sluice.forward.Fault;
import dev.sluice.forward.Fault.Scope;
import java.nio.file.FileSystemException;
import java.security.GeneralSecurityException;
import java.util.Objects;
import javax.net.ssl.SSLException;
import org.apache.pulsar.client.api.PulsarClientException;
import org.jspecify.annotations.Nullable;

/** What the client's errors mean: whose fault each is, and how to say it. */
final class Faults {
    private Faults() {}

    /** Whether the batch is more than the broker or the topic's policy allows. */
    static boolean isTooLarge(Throwable error) {
        return Fault.causes(error)
                .anyMatch(cause -> (cause instanceof PulsarClientException.InvalidMessageException
                                || cause instanceof PulsarClientException.NotAllowedException)
                        && String.valueOf(cause.getMessage()).matches("(?is).*(size|exceed).*"));
    }

    /** Whether the broker refused just this batch, and may have stored later ones. */
    static boolean leavesHole(Throwable error) {
        return Fault.causes(error)
                .anyMatch(cause -> cause instanceof PulsarClientException.InvalidMessageException
                        || cause instanceof PulsarClientException.NotAllowedException
                        || cause instanceof PulsarClientException.ChecksumException);
    }

    static Fault explain(Throwable error) {
        String detail = Fault.rootMessage(error).replaceFirst("(?s).*\"errorMsg\":\"(.*?)\",\\s*\"reqId\".*", "$1");
        return Fault.causes(error)
                .map(cause -> known(cause, detail))
                .filter(Objects::nonNull)
                .findFirst()
                .orElseGet(() -> new Fault(Scope.LINK, detail));
    }

    private static @Nullable Fault known(Throwable cause, String detail) {
        if (cause instanceof SSLException) {
            return new Fault(Scope.CLUSTER, "the TLS handshake failed; check the certificates: " + detail);
        }
        if (cause instanceof FileSystemException
                || cause instanceof GeneralSecurityException
                || cause instanceof PulsarClientException.InvalidConfigurationException) {
            return new Fault(Scope.CLUSTER, "the credentials or client settings cannot be used: " + detail);
        }
        if (cause instanceof PulsarClientException.AuthenticationException) {
            return new Fault(Scope.CLUSTER, "the login failed: " + detail);
        }
        if (cause instanceof PulsarClientException.AuthorizationException) {
            return new Fault(Scope.TOPIC, "no permission: " + detail);
        }
        if (cause instanceof PulsarClientException.TopicDoesNotExistException
                || cause instanceof PulsarClientException.NotFoundException
                || (cause instanceof PulsarClientException
                        && detail.matches("(?is).*(namespace|policies) not found.*"))) {
            return new Fault(
                    Scope.TOPIC,
                    "the topic does not exist, and the broker does not create it"
                            + (detail.isBlank() ? "" : ": " + detail));
        }
        if (cause instanceof PulsarClientException.ProducerBlockedQuotaExceededError
                || cause instanceof PulsarClientException.ProducerBlockedQuotaExceededException
                || cause instanceof PulsarClientException.TopicTerminatedException
                || cause instanceof PulsarClientException.IncompatibleSchemaException
                || cause instanceof PulsarClientException.InvalidTopicNameException
                || cause instanceof PulsarClientException.ProducerBusyException
                || cause instanceof PulsarClientException.ProducerFencedException
                || leavesHole(cause)) {
            return new Fault(Scope.TOPIC, "the broker refuses the topic's producer: " + detail);
        }
        return null;
    }
}
