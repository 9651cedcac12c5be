package dev.sluice.runtime;

import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.util.Objects;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;

/** Looks through an exception's causes for what to tell the user. */
public final class Throwables {
    /** Bounds the search, because a chain of causes can be circular. */
    private static final int MAX_CAUSES = 16;

    private Throwables() {}

    /** Returns an error and its causes, outermost first, without the wrappers that futures add. */
    public static Stream<Throwable> causes(Throwable error) {
        return Stream.iterate(error, Objects::nonNull, Throwable::getCause)
                .limit(MAX_CAUSES)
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
