package dev.sluice.upstream;

import dev.sluice.config.ClusterSettings;
import dev.sluice.message.internal.text.Text;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;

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
        return causes(error)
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

    /** Returns an error and its causes, outermost first, without the wrappers that futures add. */
    public static Stream<Throwable> causes(Throwable error) {
        return Stream.iterate(error, Objects::nonNull, Throwable::getCause)
                .limit(16)
                .filter(cause -> cause.getCause() == null
                        || !(cause instanceof CompletionException || cause instanceof ExecutionException));
    }

    /** Returns the message of the innermost cause, which is usually the most specific. */
    public static String rootMessage(Throwable error) {
        Throwable root = causes(error).reduce(error, (outer, inner) -> inner.getMessage() == null ? outer : inner);
        if (root instanceof NoSuchFileException) {
            return "there is no file " + root.getMessage();
        }
        return root.getMessage() == null || root instanceof FileSystemException ? root.toString() : root.getMessage();
    }
}
