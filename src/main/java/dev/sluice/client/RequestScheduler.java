package dev.sluice.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.WireFormat;
import dev.sluice.message.internal.batch.SessionBatch;
import java.io.BufferedReader;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Makes the first attempt to send each batch of a client's producers. Small batches that are ready at the same time
 * share a request, and so a connection and a sync. A producer makes any further attempts itself. Thread-safe.
 */
final class RequestScheduler {
    /** With two, the agent can decode one request while it syncs the other. */
    private static final int USUAL_REQUESTS = 2;

    /** After this long one more request may start, so that slow requests do not hold up other producers. */
    private static final long MAX_WAIT_NANOS = TimeUnit.MILLISECONDS.toNanos(4);

    private static final int MAX_SHARED_BYTES = 256 << 10;
    private static final int IDLE_THREAD_SECONDS = 5;

    /** A producer that has a batch ready. */
    interface Source {
        /** Closes the batch and puts it in flight. Returns null if there is nothing to send after all. */
        @Nullable
        BatchRequest takeRequest();
    }

    private final AgentHttp http;
    private final Executor threads;

    private final ReentrantLock lock = new ReentrantLock();
    private final Condition requestEnded = lock.newCondition();
    private List<Source> ready = new ArrayList<>();
    private int activeRequests;
    private long lastStartNanos;

    RequestScheduler(AgentHttp http) {
        this(
                http,
                new ThreadPoolExecutor(
                        0,
                        Integer.MAX_VALUE,
                        IDLE_THREAD_SECONDS,
                        TimeUnit.SECONDS,
                        new SynchronousQueue<>(),
                        task -> Futures.daemon("sluice-request", task)));
    }

    RequestScheduler(AgentHttp http, Executor threads) {
        this.http = http;
        this.threads = threads;
    }

    /** Arranges one call of {@link Source#takeRequest}, on another thread. If none starts, the first attempt fails. */
    void offer(Source source) {
        SluiceException failure = enqueue(source);
        if (failure != null) {
            group(List.of(source)).forEach(group -> fail(group, failure));
        }
    }

    private @Nullable SluiceException enqueue(Source source) {
        lock.lock();
        try {
            SluiceException failure = ready.isEmpty() ? Futures.tryStart(threads, this::sendReady) : null;
            if (failure == null) {
                ready.add(source);
            }
            return failure;
        } finally {
            lock.unlock();
        }
    }

    private void sendOnOtherThread(List<BatchRequest> group) {
        SluiceException failure = Futures.tryStart(threads, () -> send(group));
        if (failure != null) {
            fail(group, failure);
        }
    }

    private void sendReady() {
        List<Source> sources = awaitTurn();
        try {
            List<List<BatchRequest>> groups = group(sources);
            groups.stream().skip(1).forEach(this::sendOnOtherThread);
            groups.stream().limit(1).forEach(this::send);
        } finally {
            lock.lock();
            try {
                activeRequests--;
                requestEnded.signal();
            } finally {
                lock.unlock();
            }
        }
    }

    private List<Source> awaitTurn() {
        lock.lock();
        try {
            awaitFewerRequests();
            activeRequests++;
            lastStartNanos = System.nanoTime();
            List<Source> sources = ready;
            ready = new ArrayList<>();
            return sources;
        } finally {
            lock.unlock();
        }
    }

    private void awaitFewerRequests() {
        try {
            long remainingNanos = MAX_WAIT_NANOS - (System.nanoTime() - lastStartNanos);
            while (activeRequests >= USUAL_REQUESTS && remainingNanos > 0) {
                remainingNanos = requestEnded.awaitNanos(remainingNanos);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private List<List<BatchRequest>> group(List<Source> sources) {
        List<List<BatchRequest>> groups = new ArrayList<>();
        List<BatchRequest> shared = new ArrayList<>();
        int sharedBytes = 0;
        for (Source source : sources) {
            BatchRequest request = source.takeRequest();
            if (request == null) {
                continue;
            }
            int bytes = request.batch.bytes();
            if (bytes > MAX_SHARED_BYTES / 2 || !request.canShare()) {
                groups.add(List.of(request));
                continue;
            }
            if (sharedBytes + bytes > MAX_SHARED_BYTES || shared.size() == SessionBatch.MAX_PER_REQUEST) {
                shared = new ArrayList<>();
                sharedBytes = 0;
            }
            if (shared.isEmpty()) {
                groups.add(shared);
            }
            shared.add(request);
            sharedBytes += bytes;
        }
        return groups;
    }

    /** Completes each first attempt whatever happens, because its producer would otherwise wait for ever. */
    private void send(List<BatchRequest> group) {
        try {
            if (group.size() == 1) {
                group.get(0).sendAlone();
            } else {
                sendShared(group);
            }
        } catch (SluiceException e) {
            fail(group, e);
        } catch (IOException e) {
            fail(group, http.unreachable(e));
        } catch (RuntimeException | OutOfMemoryError e) {
            fail(group, new SluiceException.Unreachable("the request failed: " + e, e));
        }
    }

    private static void fail(List<BatchRequest> group, SluiceException cause) {
        group.forEach(request -> request.firstAttempt.completeExceptionally(cause));
    }

    private void sendShared(List<BatchRequest> group) throws IOException {
        int bytes =
                group.stream().mapToInt(request -> request.batch.bytes() + 128).sum();
        ByteWriter body = WireFormat.writeVersion(new ByteWriter(bytes));
        group.forEach(request -> request.writeShared(body));
        try (BufferedReader lines = new BufferedReader(new InputStreamReader(
                http.postAndStream("/v1/batches", WireFormat.MEDIA_TYPE, ByteBuffer.wrap(body.array(), 0, body.size())),
                UTF_8))) {
            for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                Json result = Json.parse(line.getBytes(UTF_8));
                complete(group.get((int) result.number("batch")), result);
            }
        }
        if (!group.stream().allMatch(request -> request.firstAttempt.isDone())) {
            throw new EOFException("the response was cut short");
        }
    }

    private void complete(BatchRequest request, Json result) {
        if (result.has("problem")) {
            Json problem = result.object("problem");
            request.firstAttempt.completeExceptionally(http.toException((int) problem.number("status"), problem));
        } else {
            request.firstAttempt.complete(result);
        }
    }
}
