package dev.sluice.http;

import dev.sluice.intake.SequenceConflict;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Json;
import dev.sluice.store.Refusal;
import dev.sluice.store.StoreException;
import dev.sluice.store.StoreFullException;
import dev.sluice.table.Conflict;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.concurrent.CompletionException;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** An error as the client is told it, in the form of RFC 9457. */
final class Problem extends RuntimeException {
    private static final long serialVersionUID = 1;
    private static final Logger LOG = Logger.getLogger(Problem.class);

    final int status;
    final transient Json body;

    Problem(int status, @Nullable String detail) {
        super(detail, null, false, false);
        this.status = status;
        this.body = new Json()
                .put("title", HttpResponseStatus.valueOf(status).reasonPhrase())
                .put("status", status)
                .put("detail", detail);
    }

    Problem with(String name, @Nullable Object value) {
        body.put(name, value);
        return this;
    }

    static Problem of(Throwable error) {
        if (error instanceof CompletionException && error.getCause() != null) {
            return of(error.getCause());
        }
        if (error instanceof Problem problem) {
            return problem;
        }
        if (error instanceof InvalidMessageException invalid) {
            return new Problem(invalid.isOverLimit() ? 413 : 400, invalid.getMessage())
                    .with("line", invalid.line() > 0 ? invalid.line() : null)
                    .with("field", invalid.field());
        }
        if (error instanceof SequenceConflict conflict) {
            return new Problem(409, conflict.getMessage()).with("mark", conflict.mark());
        }
        if (error instanceof StoreFullException || error instanceof StoreException) {
            return new Problem(503, error.getMessage())
                    .with("mayBeStored", error instanceof StoreException ? true : null);
        }
        if (error instanceof Refusal) {
            return new Problem(error instanceof Conflict ? 409 : 413, error.getMessage());
        }
        LOG.error("A request failed", error);
        return new Problem(500, "the agent failed; its log has the cause");
    }
}
