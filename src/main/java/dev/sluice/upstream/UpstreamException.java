package dev.sluice.upstream;

import dev.sluice.config.ClusterSettings;
import dev.sluice.config.ConfigException;
import dev.sluice.message.internal.text.Text;
import dev.sluice.runtime.Throwables;
import java.util.Optional;

/** A failure of an upstream cluster, with a message for the user. Every nack carries one. */
public final class UpstreamException extends RuntimeException {
    private static final long serialVersionUID = 1;

    public enum Scope {
        /** The cluster is unreachable. Recovery needs no action by the user. */
        LINK,
        /** The cluster is reachable but refuses this agent. A person must act, so retries become rare. */
        CLUSTER,
        /** The cluster cannot store this topic's messages for now, for example for lack of a leader or of replicas. */
        TOPIC_UNAVAILABLE,
        /** The cluster refuses this topic. A person must act, so retries become rare. */
        TOPIC;

        public boolean isTopic() {
            return this == TOPIC_UNAVAILABLE || this == TOPIC;
        }

        public boolean needsPerson() {
            return this == CLUSTER || this == TOPIC;
        }
    }

    private final Scope scope;

    public UpstreamException(Scope scope, String reason) {
        super(Text.printable(reason.replaceFirst("\\.$", "")), null, false, false);
        this.scope = scope;
    }

    /** Returns the failure for a key, certificate or secret whose file cannot be used. */
    public static UpstreamException unusable(ConfigException cause) {
        return new UpstreamException(Scope.CLUSTER, String.valueOf(cause.getMessage()));
    }

    public static UpstreamException noResponse(ClusterSettings cluster) {
        return noResponse(cluster.servers(), cluster.requestTimeoutMillis());
    }

    public static UpstreamException noResponse(String server, long millis) {
        return new UpstreamException(Scope.LINK, "no answer from " + server + " within " + millis + " ms");
    }

    /** Returns the outermost exception of this class among an error and its causes. */
    public static Optional<UpstreamException> findIn(Throwable error) {
        return Throwables.causes(error)
                .filter(UpstreamException.class::isInstance)
                .map(UpstreamException.class::cast)
                .findFirst();
    }

    /** Returns the scope of the exception of this class behind an error. Any other error counts as an outage. */
    public static Scope scopeOf(Throwable error) {
        return findIn(error).map(UpstreamException::scope).orElse(Scope.LINK);
    }

    public Scope scope() {
        return scope;
    }

    public String reason() {
        return String.valueOf(getMessage());
    }
}
