package dev.sluice.client;

import dev.sluice.message.Json;
import dev.sluice.message.Wire;
import java.util.UUID;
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
        return AgentHttp.retrying(
                batch.createdAt,
                options.sendTimeoutMillis(),
                () -> http.post(path, Wire.MEDIA_TYPE, batch.body(from, to)));
    }

    private void fail(PendingBatch batch, int from, int to, SluiceException cause) {
        if (options.stopsAt(cause) && stoppedBy == null) {
            stoppedBy = cause;
        }
        batch.fail(from, to, cause);
    }
}
