package dev.sluice.upstream;

import org.jspecify.annotations.Nullable;

/**
 * The result of one step of a check.
 *
 * @param advice what the user should change, or null if there is no advice
 */
public record Finding(
        String step,
        Verdict verdict,
        String detail,
        @Nullable String advice) {
    public enum Verdict {
        OK,
        /** The step could not confirm that the setup works. */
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

    /** Downgrades a failure that the agent can work around. */
    public Finding asWarning() {
        return isFailure() ? new Finding(step, Verdict.WARNING, detail, advice) : this;
    }
}
