package dev.sluice.forward;

import dev.sluice.config.ClusterSettings;
import dev.sluice.message.Text;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.util.Objects;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;

/** Why a parcel was not delivered, in words for the user. It is the reason of every nack. */
public final class Fault extends RuntimeException {
    private static final long serialVersionUID = 1;

    public enum Scope {
        /** The cluster cannot be reached, which heals by itself. */
        LINK,
        /** The cluster is there but refuses this agent. */
        CLUSTER,
        /** The cluster refuses this topic. */
        TOPIC
    }

    private final Scope scope;

    public Fault(Scope scope, String reason) {
        super(Text.printable(reason.replaceFirst("\\.$", "")), null, false, false);
        this.scope = scope;
    }

    public static Fault silence(ClusterSettings cluster) {
        return new Fault(
                Scope.LINK,
                "no answer from " + cluster.servers() + " within " + cluster.requestTimeoutMillis() + " ms");
    }

    public Scope scope() {
        return scope;
    }

    String reason() {
        return String.valueOf(getMessage());
    }

    /** An error and its causes, outermost first, without the wrappers of futures. */
    public static Stream<Throwable> causes(Throwable error) {
        return Stream.iterate(error, Objects::nonNull, Throwable::getCause)
                .limit(16)
                .filter(cause -> cause.getCause() == null
                        || !(cause instanceof CompletionException || cause instanceof ExecutionException));
    }

    /** What the innermost cause says, which is usually the most to the point. */
    public static String rootMessage(Throwable error) {
        Throwable root = causes(error).reduce(error, (outer, inner) -> inner.getMessage() == null ? outer : inner);
        if (root instanceof NoSuchFileException) {
            return "there is no file " + root.getMessage();
        }
        return root.getMessage() == null || root instanceof FileSystemException ? root.toString() : root.getMessage();
    }
}
