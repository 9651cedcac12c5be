package dev.sluice.check;

import org.jspecify.annotations.Nullable;

/**
 * What one step found.
 *
 * @param advice what to change, unless all is well
 */
public record Finding(
        String step,
        Verdict verdict,
        String detail,
        @Nullable String advice) {
    public enum Verdict {
        OK,
        /** It may well work, but that is not certain. */
        WARNING,
        FAILED
    }

    public static Finding ok(String step, String detail) {
        return new Finding(step, Verdict.OK, detail, null);
    }

    public static Finding warning(String step, String detail, String advice) {
        return new Finding(step, Verdict.WARNING, detail, advice);
    }

    public static Finding failed(String step, String detail, String advice) {
        return new Finding(step, Verdict.FAILED, detail, advice);
    }

    public boolean isFailure() {
        return verdict == Verdict.FAILED;
    }

    /** For a failure that the agent can work around. */
    Finding softened() {
        return isFailure() ? new Finding(step, Verdict.WARNING, detail, advice) : this;
    }
}
