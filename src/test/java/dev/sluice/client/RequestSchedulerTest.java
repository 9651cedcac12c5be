package dev.sluice.client;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.Message;
import dev.sluice.message.internal.ByteWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import org.junit.jupiter.api.Test;

/** What becomes of messages while the process cannot start a thread. */
class RequestSchedulerTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    private final AgentHttp http = new AgentHttp("127.0.0.1:1", null);
    private final OutOfMemoryError noThread = new OutOfMemoryError("unable to create native thread");

    @Test
    void eachMessageFailsWithTheCauseAndAFlushEnds() {
        BatchAccumulator producer = producer(new RequestScheduler(http, task -> {
            throw noThread;
        }));
        for (int i = 0; i < 3; i++) {
            assertFailsForLackOfAThread(
                    producer.enqueue(Message.builder().value("tea").build(), false));
            assertThat(producer.whenSent()).succeedsWithin(TIMEOUT);
        }
        producer.stopAccepting();
    }

    @Test
    void soDoesABatchThatNeedsARequestOfItsOwn() {
        List<Runnable> started = new ArrayList<>();
        Executor oneThread = task -> {
            if (!started.isEmpty()) {
                throw noThread;
            }
            started.add(task);
        };
        RequestScheduler scheduler = new RequestScheduler(http, oneThread);
        BatchSender closed = new BatchSender(http, options(), Message.UNSET, stored -> {});
        closed.abort(new SluiceException("the producer is closed", null));
        List<BatchRequest> requests = new ArrayList<>();
        for (int i = 0; i < 2; i++) {
            PendingBatch large = new PendingBatch(new ByteWriter());
            var unused = large.add(Message.builder().value(new byte[200_000]).build(), false);
            BatchRequest request = closed.begin(large, null);
            requests.add(request);
            scheduler.offer(() -> request);
        }

        started.get(0).run();

        assertThat(requests.get(0).firstAttempt).isDone();
        assertFailsForLackOfAThread(requests.get(1).firstAttempt);
    }

    private BatchAccumulator producer(RequestScheduler scheduler) {
        BatchAccumulator producer = new BatchAccumulator(http, scheduler, options(), Message.UNSET, null);
        producer.start();
        return producer;
    }

    private static ProducerBuilder.Options options() {
        return new ProducerBuilder.Options("t", null, 1_000, 1 << 20, 1_000, false);
    }

    private void assertFailsForLackOfAThread(CompletableFuture<?> result) {
        assertThat(result)
                .failsWithin(TIMEOUT)
                .withThrowableOfType(ExecutionException.class)
                .havingRootCause()
                .isSameAs(noThread);
    }
}
