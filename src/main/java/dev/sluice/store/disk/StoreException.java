package dev.sluice.store.disk;

import dev.sluice.runtime.TaskHealth;
import dev.sluice.runtime.Throwables;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** The store cannot be opened, read or written. */
public final class StoreException extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final boolean damage;

    public StoreException(String message) {
        this(message, null);
    }

    public StoreException(String message, @Nullable Throwable cause) {
        this(message, cause, false);
    }

    public StoreException(String message, @Nullable Throwable cause, boolean damage) {
        super(message, cause);
        this.damage = damage;
    }

    public static StoreException cannotOpen(Path store, Throwable cause) {
        return new StoreException("cannot open the store in " + store + ": " + cause, cause);
    }

    /** Returns whether a file is corrupt, unreadable or missing. Retrying does not help then, only a repair does. */
    public boolean isDamage() {
        return damage;
    }

    /**
     * Returns whether an error is the store's own failure or refusal, which the store has reported, and no fault of the
     * caller.
     */
    public static boolean isCauseOf(Throwable error) {
        return Throwables.causes(error)
                .anyMatch(cause -> cause instanceof StoreException || cause instanceof RefusedException);
    }

    /** Reports the failure of a task that will be tried again, unless the store has already reported it as its own. */
    public static void reportUnlessOwn(TaskHealth task, Throwable error) {
        if (!isCauseOf(error)) {
            task.failed(error);
        }
    }

    public boolean isDiskFull() {
        return String.valueOf(getMessage()).matches("(?s).*(No space left|Disk quota exceeded).*");
    }
}
