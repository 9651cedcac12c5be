package dev.sluice.upstream;

import dev.sluice.config.ClusterSettings;
import dev.sluice.message.internal.text.Text;
import dev.sluice.runtime.Throwables;
import java.util.Optional;

/** A failure of an upstream cluster, with a message for the user. Every nack carries one. */
public final class UpstreamException extends RuntimeException {
    private static final long serialVersionUID = 1;

    public enum Scope {
        /** The cluster is unreachable. Recovery needs no action by the user. */
        LINK,
        /** The cluster is reachable but refuses this agent. */
        CLUSTER,
        /** The cluster refuses this topic. */
        TOPIC
    }

    private final Scope scope;

    public UpstreamException(Scope scope, String reason) {
        super(Text.printable(reason.replaceFirst("\\.$", "")), null, false, false);
        this.scope = scope;
    }

    public static UpstreamException noResponse(ClusterSettings cluster) {
        return new UpstreamException(
                Scope.LINK,
                "no answer from " + cluster.servers() + " within " + cluster.requestTimeoutMillis() + " ms");
    }

    /** Returns the outermost exception of this class among an error and its causes. */
    static Optional<UpstreamException> findIn(Throwable error) {
        return Throwables.causes(error)
                .filter(UpstreamException.class::isInstance)
                .map(UpstreamException.class::cast)
                .findFirst();
    }

    public Scope scope() {
        return scope;
    }

    public String reason() {
        return String.valueOf(getMessage());
    }
}
