package dev.sluice.client;

import dev.sluice.message.Json;
import dev.sluice.message.Wire;
import java.net.ConnectException;
import java.nio.ByteBuffer;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Takes a producer's batches to the agent, one request at a time, so that order needs no more care. A retry repeats its
 * request exactly, which is how the agent knows it. It belongs to the producer's own thread.
 */
final class Courier {
    private final AgentHttp http;
    private final ProducerBuilder.Options options;
    private final String session = UUID.randomUUID().toString();
    private final IntConsumer onAnswer;
    private long requests;

    private volatile long lastSequenceId;
    private volatile @Nullable SluiceException stoppedBy;

    /** {@code onAnswer} hears how many messages a request has stored, before their callers do. */
    Courier(AgentHttp http, ProducerBuilder.Options options, long mark, IntConsumer onAnswer) {
        this.onAnswer = onAnswer;
        this.http = http;
        this.options = options;
        this.lastSequenceId = mark;
    }

    long lastSequenceId() {
        return lastSequenceId;
    }

    @Nullable
    SluiceException stoppedBy() {
        return stoppedBy;
    }

    /** Settles the batch's messages from one index to before another. */
    void deliver(PendingBatch batch, int start, int to) {
        int from = start;
        while (from < to) {
            SluiceException earlier = stoppedBy;
            if (earlier != null) {
                fail(batch, from, to, earlier);
                return;
            }
            try {
                Json answer = post(batch, from, to);
                lastSequenceId = Math.max(lastSequenceId, batch.sequenceId(to - 1));
                onAnswer.accept(to - from);
                batch.succeed(from, to, answer);
                return;
            } catch (SluiceException e) {
                if (!(e instanceof SluiceException.Refused refused && refused.problem.has("index"))) {
                    fail(batch, from, to, e);
                    return;
                }
                // A bad message fails alone.
                int bad = (int) Math.min(to - 1L, from + refused.problem.number("index"));
                deliver(batch, from, bad);
                fail(batch, bad, bad + 1, e);
                from = bad + 1;
            }
        }
    }

    private Json post(PendingBatch batch, int from, int to) throws SluiceException {
        String path = "/v1/topics/" + options.topic() + "/messages"
                + (options.name() == null ? "?session=" + session + "&request=" + requests++ : "");
        // A try that may have been stored, whatever later ones are told.
        AtomicReference<@Nullable SluiceException> doubt = new AtomicReference<>();
        try {
            return AgentHttp.retrying(
                    batch.lastAddedAt,
                    options.sendTimeoutMillis(),
                    () -> attempt(path, batch.body(from, to), doubt::set));
        } catch (SluiceException e) {
            throw doubt.get() == null || e.isMessagesFault() || e instanceof SluiceException.Unreachable
                    ? e
                    : new SluiceException.Unreachable(
                            "an earlier try was not answered, and now: " + e.getMessage(), doubt.get());
        }
    }

    private Json attempt(String path, ByteBuffer body, Consumer<SluiceException> onDoubt) throws SluiceException {
        try {
            return http.post(path, Wire.MEDIA_TYPE, body);
        } catch (SluiceException.Unreachable e) {
            if (!(e.getCause() instanceof ConnectException)) {
                onDoubt.accept(e);
            }
            throw e;
        } catch (RuntimeException e) {
            // The producer's thread must outlive it, or its callers would wait for ever.
            throw new SluiceException("the request failed: " + e, e);
        }
    }

    private void fail(PendingBatch batch, int from, int to, SluiceException cause) {
        if (options.stopsAt(cause) && stoppedBy == null) {
            stoppedBy = cause;
        }
        batch.fail(from, to, cause);
    }
}
