package dev.sluice.server.kafka.protocol;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.runtime.Supervisor;
import dev.sluice.server.access.AccessDeniedException;
import dev.sluice.store.disk.RefusedException;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.disk.StoreFullException;
import java.util.concurrent.CompletionException;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.protocol.Errors;

/** A refusal with a Kafka error code, from which a client knows whether to retry. */
public final class ApiErrorException extends RefusedException {
    private static final long serialVersionUID = 1;

    /** The one retriable error that every client knows, and understands to mean that nothing was stored. */
    public static final Errors RETRY_LATER = Errors.NOT_ENOUGH_REPLICAS;

    public static final int WHOLE_BATCH = -1;

    public final Errors error;

    /** The index of the bad record in its batch, or {@link #WHOLE_BATCH}. */
    public final int recordIndex;

    public ApiErrorException(Errors error, String reason) {
        this(error, reason, WHOLE_BATCH);
    }

    public ApiErrorException(Errors error, String reason, int recordIndex) {
        super(reason);
        this.error = error;
        this.recordIndex = recordIndex;
    }

    public String reason() {
        return String.valueOf(getMessage());
    }

    public static ApiErrorException of(Throwable cause) {
        if (cause instanceof CompletionException && cause.getCause() != null) {
            return of(cause.getCause());
        }
        return cause instanceof ApiErrorException failure
                ? failure
                : new ApiErrorException(errorOf(cause), String.valueOf(cause.getMessage()));
    }

    private static Errors errorOf(Throwable cause) {
        if (cause instanceof ApiException) {
            return Errors.forException(cause);
        }
        if (cause instanceof InvalidMessageException invalid) {
            return invalid.isOverLimit() ? Errors.MESSAGE_TOO_LARGE : Errors.INVALID_RECORD;
        }
        if (cause instanceof AccessDeniedException) {
            return Errors.TOPIC_AUTHORIZATION_FAILED;
        }
        if (cause instanceof StoreFullException) {
            return RETRY_LATER;
        }
        if (cause instanceof RefusedException) {
            return Errors.POLICY_VIOLATION;
        }
        if (cause instanceof StoreException) {
            return Errors.KAFKA_STORAGE_ERROR;
        }
        Supervisor.global().report("A Kafka request", cause);
        return Errors.UNKNOWN_SERVER_ERROR;
    }
}
