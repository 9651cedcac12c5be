package dev.sluice.server.http;

import dev.sluice.config.MemorySettings;
import dev.sluice.runtime.MemoryBudget;
import dev.sluice.runtime.SerialExecutor;
import dev.sluice.runtime.SupervisedPool;
import dev.sluice.runtime.Supervisor;
import dev.sluice.server.http.transport.AnswerMemory;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;

/**
 * What all answers share: the memory budget, the threads that read their parts, and the limit on streams.
 *
 * @param searcher runs the steps of long queries on the readers, one at a time, so that a reader is left for all other
 *     reads
 */
record Answers(
        MemoryBudget budget,
        AnswerMemory.LargeParts largeParts,
        Executor readers,
        Executor searcher,
        int maxStreams,
        Semaphore streams) {
    /** Below the limit of connections, so that readers cannot lock senders out. */
    private static final int MAX_STREAMS = 1_500;

    /** Each of these threads may come upon a message of the largest size before any memory is reserved for it. */
    private static final int READER_THREADS = 2;

    Answers(MemoryBudget budget, MemorySettings limits) {
        this(
                budget,
                new SupervisedPool(Supervisor.global(), "sluice-reader", READER_THREADS),
                limits.scaleDown(MAX_STREAMS));
    }

    private Answers(MemoryBudget budget, Executor readers, int maxStreams) {
        this(
                budget,
                new AnswerMemory.LargeParts(),
                readers,
                new SerialExecutor(readers),
                maxStreams,
                new Semaphore(maxStreams));
    }

    AnswerMemory newMemory(String path) {
        return new AnswerMemory(budget, largeParts, path);
    }
}
