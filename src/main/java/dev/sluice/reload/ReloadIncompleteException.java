package dev.sluice.reload;

import dev.sluice.runtime.Throwables;

/** The settings are in force, but a part of the agent has failed to follow them. It is tried again until it does. */
public final class ReloadIncompleteException extends RuntimeException {
    private static final long serialVersionUID = 1;

    ReloadIncompleteException(Throwable cause) {
        super(
                "not all parts could follow the settings, and the agent keeps trying: " + Throwables.rootMessage(cause),
                cause);
    }
}
