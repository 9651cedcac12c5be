package dev.sluice.kafka.listener;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.store.Refusal;
import dev.sluice.store.StoreException;
import dev.sluice.store.StoreFullException;
import java.util.concurrent.CompletionException;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.protocol.Errors;
import org.jboss.logging.Logger;

/** A refusal with the code by which a client knows whether to retry. */
final class Rejection extends Refusal {
    private static final long serialVersionUID = 1;
    private static final Logger LOG = Logger.getLogger(Rejection.class);

    /** Of the retriable errors, the one that every client knows, and takes to mean that nothing was stored. */
    static final Errors NOT_NOW = Errors.NOT_ENOUGH_REPLICAS;

    static final int WHOLE_BATCH = -1;

    final Errors error;

    /** The place in its batch of the one record that is at fault. */
    final int record;

    Rejection(Errors error, String reason) {
        this(error, reason, WHOLE_BATCH);
    }

    Rejection(Errors error, String reason, int record) {
        super(reason);
        this.error = error;
        this.record = record;
    }

    String reason() {
        return String.valueOf(getMessage());
    }

    static Rejection of(Throwable failure) {
        if (failure instanceof CompletionException && failure.getCause() != null) {
            return of(failure.getCause());
        }
        return failure instanceof Rejection rejection
                ? rejection
                : new Rejection(errorOf(failure), String.valueOf(failure.getMessage()));
    }

    private static Errors errorOf(Throwable failure) {
        if (failure instanceof ApiException) {
            return Errors.forException(failure);
        }
        if (failure instanceof InvalidMessageException invalid) {
            return invalid.isOverLimit() ? Errors.MESSAGE_TOO_LARGE : Errors.INVALID_RECORD;
        }
        if (failure instanceof StoreFullException) {
            return NOT_NOW;
        }
        if (failure instanceof Refusal) {
            return Errors.POLICY_VIOLATION;
        }
        if (failure instanceof StoreException) {
            return Errors.KAFKA_STORAGE_ERROR;
        }
        LOG.error("A Kafka request failed", failure);
        return Errors.UNKNOWN_SERVER_ERROR;
    }
}
