package dev.sluice.message;

import org.jspecify.annotations.Nullable;

/** A message is invalid, or the input from which it is read is malformed. */
public final class InvalidMessageException extends IllegalArgumentException {
    private static final long serialVersionUID = 1;

    private final @Nullable String field;
    private final String reason;
    private final long line;
    private final boolean overLimit;

    public InvalidMessageException(@Nullable String field, String reason) {
        this(field, reason, 0, false);
    }

    private InvalidMessageException(@Nullable String field, String reason, long line, boolean overLimit) {
        super((line > 0 ? "line " + line + ": " : "") + (field == null ? "" : field + ": ") + reason);
        this.field = field;
        this.reason = reason;
        this.line = line;
        this.overLimit = overLimit;
    }

    /** Creates the exception for input that is well formed, but exceeds a limit. */
    public static InvalidMessageException overLimit(@Nullable String field, String reason) {
        return new InvalidMessageException(field, reason, 0, true);
    }

    public boolean isOverLimit() {
        return overLimit;
    }

    public InvalidMessageException atLine(long number) {
        return line > 0 ? this : new InvalidMessageException(field, reason, number, overLimit);
    }

    public String reason() {
        return reason;
    }

    public @Nullable String field() {
        return field;
    }

    /** The line of the input, counted from 1, or 0 where the input has no lines. */
    public long line() {
        return line;
    }
}
