package dev.sluice.client;

import dev.sluice.message.Message;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.WireFormat;
import dev.sluice.message.internal.batch.SessionBatch;
import java.net.ConnectException;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Numbers a producer's requests, and turns their answers into the results of messages. A retry repeats its request's
 * number and content, so that the agent can detect the duplicate.
 *
 * <p>A second request in flight names the first, and the agent stores it only behind that one. After any failure, the
 * requests are finished one at a time on the producer's thread, and no new one begins until that is done.
 */
final class BatchSender {
    private static final int MIN_PIPELINED_BYTES = 32 << 10;

    /** About how much the library and the agent encode and decode in a microsecond. */
    private static final int BYTES_PER_MICRO = 64;

    private final AgentHttp http;
    private final ProducerBuilder.Options options;
    private final String session = UUID.randomUUID().toString();
    private final long storedIdAtStart;
    private final IntConsumer onStored;
    private final AtomicLong nextRequestNumber = new AtomicLong();

    /** The highest number that a resend has taken. The agent may refuse all lower ones from then on. */
    private long lastResendNumber = -1;

    private volatile long minPipelinedBytes = Long.MAX_VALUE;

    private volatile long lastSequenceId;
    private volatile @Nullable SluiceException stoppedBy;

    /** {@code onStored} receives the number of messages that a request stored, before their futures complete. */
    BatchSender(AgentHttp http, ProducerBuilder.Options options, long storedSequenceId, IntConsumer onStored) {
        this.onStored = onStored;
        this.http = http;
        this.options = options;
        this.storedIdAtStart = storedSequenceId;
        this.lastSequenceId = storedSequenceId;
    }

    long lastSequenceId() {
        return lastSequenceId;
    }

    @Nullable
    SluiceException stoppedBy() {
        return stoppedBy;
    }

    /** Ends the retries. Any thread may call this. */
    void abort(SluiceException cause) {
        stoppedBy = cause;
    }

    /**
     * Returns whether a batch is worth sending while another is in flight. It may cost a sync of its own, so the work
     * that then overlaps must take longer than a sync.
     */
    boolean isWorthPipelining(PendingBatch batch) {
        return batch.bytes() >= minPipelinedBytes && batch.bytes() <= 2 * PendingBatch.MAX_BYTES;
    }

    /**
     * A named producer's request waits for a sequence id. That id may also be stored already, or come from another
     * producer with the same name, and then it does not show that the earlier request has succeeded.
     */
    boolean canBeFollowed(BatchRequest request) {
        return options.name() == null || (isNew(request.batch, 0) && !options.stopOnFailure());
    }

    /** Numbers a batch. {@code earlier} is the request that is still in flight, if there is one. */
    BatchRequest begin(PendingBatch batch, @Nullable BatchRequest earlier) {
        long previous = earlier == null
                ? Message.UNSET
                : options.name() == null ? earlier.number : earlier.batch.sequenceId(earlier.batch.count() - 1);
        return new BatchRequest(this, batch, nextRequestNumber.getAndIncrement(), previous);
    }

    /**
     * Ids that were stored before this producer started are a replay, which may repeat an earlier producer's request.
     * All other messages are new, and the session keeps them from being taken for another producer's retry.
     */
    boolean isNew(PendingBatch batch, int index) {
        return options.name() == null || batch.sequenceId(index) > storedIdAtStart;
    }

    SessionBatch inSession(BatchRequest request) {
        return new SessionBatch(
                options.topic(),
                session,
                request.number,
                request.previous,
                request.batch.body(0, request.batch.count()));
    }

    Json attemptFirst(BatchRequest request) throws SluiceException {
        String path = path(request.batch, 0, request.number)
                + (request.previous == Message.UNSET ? "" : "&previousSequenceId=" + request.previous);
        return attempt(path, request.batch.body(0, request.batch.count()));
    }

    /** Completes the futures of a request whose first attempt has ended, after more attempts if necessary. */
    void finish(BatchRequest request) {
        // A resend has taken a higher number only if the earlier request was refused. So this one is not stored.
        boolean isOvertaken = request.number < lastResendNumber && request.firstAttempt.isCompletedExceptionally();
        send(request.batch, 0, request.batch.count(), isOvertaken && options.name() == null ? null : request);
    }

    /** Sends the messages from index {@code start} up to, but excluding, {@code to}, and completes their futures. */
    private void send(PendingBatch batch, int start, int to, @Nullable BatchRequest begun) {
        int from = start;
        while (from < to) {
            try {
                Json response = post(batch, from, to, from == start ? begun : null);
                lastSequenceId = Math.max(lastSequenceId, batch.sequenceId(to - 1));
                adaptToSyncs(response);
                onStored.accept(to - from);
                batch.complete(from, to, SendResult.of(response));
                return;
            } catch (SluiceException e) {
                if (stoppedBy != null
                        || !(e instanceof SluiceException.Refused refused && refused.problem.has("index"))) {
                    fail(batch, from, to, e);
                    return;
                }
                // The agent named one bad message. Only that one fails, and the others are sent again.
                int bad = (int) Math.min(to - 1L, from + refused.problem.number("index"));
                send(batch, from, bad, null);
                fail(batch, bad, bad + 1, e);
                from = bad + 1;
            }
        }
    }

    private void adaptToSyncs(Json response) {
        long perSync = Math.max(MIN_PIPELINED_BYTES, BYTES_PER_MICRO * response.number("syncMicros"));
        minPipelinedBytes = Math.min(PendingBatch.MAX_BYTES, perSync);
    }

    private Json post(PendingBatch batch, int from, int to, @Nullable BatchRequest begun) throws SluiceException {
        if (begun == null) {
            lastResendNumber = nextRequestNumber.getAndIncrement();
        }
        long number = begun == null ? lastResendNumber : begun.number;
        Attempts attempts = new Attempts(begun, () -> attempt(path(batch, from, number), batch.body(from, to)));
        try {
            return Retry.withTimeout(
                    batch.lastAddedNanos,
                    options.sendTimeoutMillis(),
                    e -> stoppedBy == null && Retry.isRetriable(e),
                    attempts);
        } catch (SluiceException e) {
            // An unanswered attempt may have been stored, even if a later attempt is refused.
            throw attempts.unanswered == null || e.isCausedByMessage() || e instanceof SluiceException.Unreachable
                    ? e
                    : new SluiceException.Unreachable(
                            "an earlier try was not answered, and now: " + e.getMessage(), attempts.unanswered);
        }
    }

    /** The attempts of one request, of which the first may have been made already. */
    private static final class Attempts implements AgentCall<Json> {
        private final AgentCall<Json> again;
        private @Nullable BatchRequest begun;
        private @Nullable SluiceException unanswered;

        Attempts(@Nullable BatchRequest begun, AgentCall<Json> again) {
            this.begun = begun;
            this.again = again;
        }

        @Override
        public Json run() throws SluiceException {
            BatchRequest first = begun;
            begun = null;
            try {
                return first == null ? again.run() : resultOf(first);
            } catch (SluiceException.Unreachable e) {
                if (!(e.getCause() instanceof ConnectException)) {
                    unanswered = e;
                }
                throw e;
            }
        }

        private Json resultOf(BatchRequest first) throws SluiceException {
            try {
                return first.firstAttempt.join();
            } catch (CompletionException e) {
                if (e.getCause() instanceof SluiceException.Refused && first.dependsOnOthers()) {
                    return again.run();
                }
                throw (SluiceException) Objects.requireNonNull(e.getCause());
            }
        }
    }

    private String path(PendingBatch batch, int from, long number) {
        return "/v1/topics/" + options.topic() + "/messages"
                + (isNew(batch, from) ? "?session=" + session + "&request=" + number : "");
    }

    private Json attempt(String path, ByteBuffer body) throws SluiceException {
        SluiceException aborted = stoppedBy;
        if (aborted != null) {
            throw aborted;
        }
        try {
            return http.post(path, WireFormat.MEDIA_TYPE, body);
        } catch (RuntimeException e) {
            // The producer's thread must survive, or its callers would wait for ever.
            throw new SluiceException("the request failed: " + e, e);
        }
    }

    private void fail(PendingBatch batch, int from, int to, SluiceException cause) {
        if (options.shouldStopAfter(cause) && stoppedBy == null) {
            stoppedBy = cause;
        }
        batch.fail(from, to, cause);
    }
}
