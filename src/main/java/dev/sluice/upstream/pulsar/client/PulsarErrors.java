package dev.sluice.upstream.pulsar.client;

import dev.sluice.config.ConfigException;
import dev.sluice.runtime.Throwables;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.nio.file.FileSystemException;
import java.security.GeneralSecurityException;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.SSLException;
import org.apache.pulsar.client.api.PulsarClientException;
import org.apache.pulsar.client.api.PulsarClientException.AuthenticationException;
import org.apache.pulsar.client.api.PulsarClientException.AuthorizationException;
import org.apache.pulsar.client.api.PulsarClientException.IncompatibleSchemaException;
import org.apache.pulsar.client.api.PulsarClientException.InvalidConfigurationException;
import org.apache.pulsar.client.api.PulsarClientException.InvalidTopicNameException;
import org.apache.pulsar.client.api.PulsarClientException.NotAllowedException;
import org.apache.pulsar.client.api.PulsarClientException.NotFoundException;
import org.apache.pulsar.client.api.PulsarClientException.ProducerBlockedQuotaExceededError;
import org.apache.pulsar.client.api.PulsarClientException.ProducerBlockedQuotaExceededException;
import org.apache.pulsar.client.api.PulsarClientException.ProducerFencedException;
import org.apache.pulsar.client.api.PulsarClientException.TopicDoesNotExistException;
import org.apache.pulsar.client.api.PulsarClientException.TopicTerminatedException;
import org.apache.pulsar.client.impl.ClientCnx;
import org.apache.pulsar.common.api.proto.ServerError;
import org.jspecify.annotations.Nullable;

/** Translates the errors of Pulsar's client and brokers into messages for the user. */
public final class PulsarErrors {
    /** The client wraps a broker's error message in JSON. */
    private static final Pattern BROKER_MESSAGE = Pattern.compile("(?s).*\"errorMsg\":\"(.*?)\",\\s*\"reqId\".*");

    private static final String NO_PERMISSION = "no permission: ";

    private PulsarErrors() {}

    public static boolean isNoPermission(Throwable error) {
        return translate(error).reason().startsWith(NO_PERMISSION);
    }

    /** The broker has received messages, and its storage has not confirmed them. */
    public static UpstreamException storageStalled() {
        return new UpstreamException(
                Scope.TOPIC_UNAVAILABLE,
                "the broker has received the messages, but its storage does not acknowledge them");
    }

    /** The broker answers pings, but not a request. */
    public static UpstreamException requestStalled() {
        return new UpstreamException(
                Scope.TOPIC_UNAVAILABLE, "the broker is reachable, but does not answer requests for the topic");
    }

    public static UpstreamException translate(Throwable error) {
        String message = Throwables.rootMessage(error);
        Matcher fromBroker = BROKER_MESSAGE.matcher(message);
        boolean isFromBroker = fromBroker.matches();
        String detail = isFromBroker ? fromBroker.group(1) : message;
        return Throwables.causes(error)
                .map(cause -> translateKnown(cause, detail))
                .filter(Objects::nonNull)
                .findFirst()
                .orElseGet(() -> isFromBroker ? unavailable(detail) : new UpstreamException(Scope.LINK, detail));
    }

    static UpstreamException translateSendError(ServerError error, String message) {
        if (message.contains("Cannot determine whether the message is a duplicate")) {
            return storageStalled();
        }
        return Objects.requireNonNullElseGet(
                translateKnown(ClientCnx.getPulsarClientException(error, message), message),
                () -> unavailable(message));
    }

    private static UpstreamException unavailable(String detail) {
        return new UpstreamException(Scope.TOPIC_UNAVAILABLE, "the broker cannot serve the topic: " + detail);
    }

    private static @Nullable UpstreamException translateKnown(Throwable cause, String detail) {
        if (cause instanceof UpstreamException translated) {
            return translated;
        }
        if (cause instanceof ConfigException unusable) {
            return UpstreamException.unusable(unusable);
        }
        if (cause instanceof UnknownHostException) {
            return new UpstreamException(Scope.LINK, "the name cannot be resolved: " + detail);
        }
        if (cause instanceof SocketException) {
            // Netty's wrapper has the address, which the innermost cause lacks.
            return new UpstreamException(Scope.LINK, "cannot connect: " + cause.getMessage());
        }
        if (cause instanceof SSLException) {
            return new UpstreamException(Scope.CLUSTER, "the TLS handshake failed; check the certificates: " + detail);
        }
        if (cause instanceof FileSystemException
                || cause instanceof GeneralSecurityException
                || cause instanceof InvalidConfigurationException) {
            return new UpstreamException(Scope.CLUSTER, "the credentials or client settings cannot be used: " + detail);
        }
        return cause instanceof PulsarClientException refusal ? translateRefusal(refusal, detail) : null;
    }

    private static @Nullable UpstreamException translateRefusal(PulsarClientException cause, String detail) {
        if (cause instanceof AuthenticationException) {
            return new UpstreamException(Scope.CLUSTER, "the login failed: " + detail);
        }
        if (cause instanceof AuthorizationException) {
            return new UpstreamException(Scope.TOPIC, NO_PERMISSION + detail);
        }
        if (cause instanceof TopicDoesNotExistException
                || cause instanceof NotFoundException
                || detail.matches("(?is).*(namespace|policies) not found.*")) {
            return new UpstreamException(
                    Scope.TOPIC,
                    "the topic does not exist, and the broker does not create it"
                            + (detail.isBlank() ? "" : ": " + detail));
        }
        if (cause instanceof ProducerBlockedQuotaExceededError
                || cause instanceof ProducerBlockedQuotaExceededException) {
            return new UpstreamException(
                    Scope.TOPIC_UNAVAILABLE,
                    "the topic's backlog quota throttles this agent until its consumers catch up");
        }
        if (cause instanceof TopicTerminatedException
                || cause instanceof IncompatibleSchemaException
                || cause instanceof InvalidTopicNameException
                || cause instanceof ProducerFencedException
                || cause instanceof NotAllowedException
                || detail.matches("(?s).*(Encryption is required|must be encrypted).*")) {
            return new UpstreamException(Scope.TOPIC, "the broker refuses the topic's producer: " + detail);
        }
        return null;
    }
}
