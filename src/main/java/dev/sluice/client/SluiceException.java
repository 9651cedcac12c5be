package dev.sluice.client;

import dev.sluice.message.internal.Json;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** An operation failed. The subclass tells whether the message may have been stored. */
public class SluiceException extends IOException {
    private static final long serialVersionUID = 1;

    SluiceException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }

    /**
     * Returns whether the message itself can never be stored, as opposed to a failure of the agent or of access to it.
     */
    boolean isCausedByMessage() {
        return this instanceof SequenceConflict
                || (this instanceof Refused refused && (refused.status == 400 || refused.status == 413));
    }

    /** The agent refused the request. */
    public static class Refused extends SluiceException {
        private static final long serialVersionUID = 1;

        private final int status;
        final transient Json problem;

        Refused(int status, Json problem) {
            super(problem.has("detail") ? problem.text("detail") : "the answer was HTTP status " + status, null);
            this.status = status;
            this.problem = problem;
        }

        /** The HTTP status. */
        public int status() {
            return status;
        }
    }

    /** The sequence id is not above the producer's last stored one. The message is not stored. */
    public static final class SequenceConflict extends Refused {
        private static final long serialVersionUID = 1;

        SequenceConflict(Json problem) {
            super(409, problem);
        }

        /** The highest sequence id that the agent has stored. */
        public long mark() {
            return problem.number("mark");
        }
    }

    /** The agent did not answer. A message that was on its way may or may not be stored. */
    public static final class Unreachable extends SluiceException {
        private static final long serialVersionUID = 1;

        Unreachable(String message, @Nullable Throwable cause) {
            super(message, cause);
        }
    }

    /** The producer's buffer stayed full for too long. The message was not sent. */
    public static final class BufferFull extends SluiceException {
        private static final long serialVersionUID = 1;

        BufferFull(String message) {
            super(message, null);
        }
    }

    /** Messages were trimmed before the reader reached them. The reader can continue. */
    public static final class Gap extends SluiceException {
        private static final long serialVersionUID = 1;

        Gap(long first, long end) {
            super(
                    "the messages at positions " + first + " to " + (end - 1) + " were trimmed before they were read",
                    null);
        }
    }

    static SluiceException interrupted(InterruptedException cause) {
        Thread.currentThread().interrupt();
        return new SluiceException("interrupted while waiting", cause);
    }
}
