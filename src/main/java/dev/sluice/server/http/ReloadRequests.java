package dev.sluice.server.http;

import dev.sluice.config.ConfigException;
import dev.sluice.message.internal.Json;
import dev.sluice.reload.ReloadIncompleteException;
import dev.sluice.reload.Reloader;
import dev.sluice.runtime.Throwables;

/** Handles the request to reload the configuration. */
final class ReloadRequests {
    private final Reloader reloader;

    ReloadRequests(Reloader reloader) {
        this.reloader = reloader;
    }

    void reload(Exchange exchange) {
        exchange.query().rejectUnknown();
        exchange.replyWhen(
                reloader.reload().exceptionally(error -> {
                    throw asProblem(error);
                }),
                report -> new Json()
                        .put("changed", report.changed())
                        .put("needsRestart", report.needsRestart())
                        .put("overridden", report.overridden()));
    }

    private static ProblemException asProblem(Throwable error) {
        if (error instanceof ReloadIncompleteException) {
            return new ProblemException(503, error.getMessage());
        }
        return error instanceof ConfigException
                ? new ProblemException(422, "nothing changed: " + error.getMessage())
                : new ProblemException(503, "nothing changed: " + Throwables.rootMessage(error));
    }
}
