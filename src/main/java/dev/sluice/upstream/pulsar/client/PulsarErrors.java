package dev.sluice.upstream.pulsar.client;

import dev.sluice.runtime.Throwables;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import java.nio.file.FileSystemException;
import java.security.GeneralSecurityException;
import java.util.Objects;
import javax.net.ssl.SSLException;
import org.apache.pulsar.client.api.PulsarClientException;
import org.jspecify.annotations.Nullable;

/** Classifies the errors of Pulsar's client, and translates them into messages for the user. */
public final class PulsarErrors {
    private PulsarErrors() {}

    /** Returns whether the batch is larger than the broker or the topic's policy allows. */
    public static boolean isTooLarge(Throwable error) {
        return Throwables.causes(error)
                .anyMatch(cause -> (cause instanceof PulsarClientException.InvalidMessageException
                                || cause instanceof PulsarClientException.NotAllowedException)
                        && String.valueOf(cause.getMessage()).matches("(?is).*(size|exceed).*"));
    }

    /** Returns whether the broker refused only this batch, and may have stored later ones. */
    public static boolean leavesGap(Throwable error) {
        return Throwables.causes(error)
                .anyMatch(cause -> cause instanceof PulsarClientException.InvalidMessageException
                        || cause instanceof PulsarClientException.NotAllowedException
                        || cause instanceof PulsarClientException.ChecksumException);
    }

    public static UpstreamException translate(Throwable error) {
        String detail =
                Throwables.rootMessage(error).replaceFirst("(?s).*\"errorMsg\":\"(.*?)\",\\s*\"reqId\".*", "$1");
        return Throwables.causes(error)
                .map(cause -> translateKnown(cause, detail))
                .filter(Objects::nonNull)
                .findFirst()
                .orElseGet(() -> new UpstreamException(Scope.LINK, detail));
    }

    private static @Nullable UpstreamException translateKnown(Throwable cause, String detail) {
        if (cause instanceof SSLException) {
            return new UpstreamException(Scope.CLUSTER, "the TLS handshake failed; check the certificates: " + detail);
        }
        if (cause instanceof FileSystemException
                || cause instanceof GeneralSecurityException
                || cause instanceof PulsarClientException.InvalidConfigurationException) {
            return new UpstreamException(Scope.CLUSTER, "the credentials or client settings cannot be used: " + detail);
        }
        if (cause instanceof PulsarClientException.AuthenticationException) {
            return new UpstreamException(Scope.CLUSTER, "the login failed: " + detail);
        }
        if (cause instanceof PulsarClientException.AuthorizationException) {
            return new UpstreamException(Scope.TOPIC, "no permission: " + detail);
        }
        if (cause instanceof PulsarClientException.TopicDoesNotExistException
                || cause instanceof PulsarClientException.NotFoundException
                || (cause instanceof PulsarClientException
                        && detail.matches("(?is).*(namespace|policies) not found.*"))) {
            return new UpstreamException(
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
                || leavesGap(cause)) {
            return new UpstreamException(Scope.TOPIC, "the broker refuses the topic's producer: " + detail);
        }
        return null;
    }
}
