package dev.sluice.store;

import dev.sluice.runtime.Supervisor;
import dev.sluice.store.disk.RefusedException;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.log.Commit;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One submitted change, and the future that answers it. After its submission it is confined to the writer thread. */
final class CommitJob<T> {
    private final Function<Commit, T> change;
    private final @Nullable String orderingKey;
    private final CompletableFuture<T> answer = new CompletableFuture<>();
    private Runnable reply = () -> {};
    private Set<String> appendedTo = Set.of();
    private OptionalLong waitingSinceNanos = OptionalLong.empty();
    /** @param orderingKey null for a change of the agent's own */
    CommitJob(Function<Commit, T> change, @Nullable String orderingKey) {
        this.change = change;
        this.orderingKey = orderingKey;
    }

    boolean isFromSender() {
        return orderingKey != null;
    }

    @Nullable
    String orderingKey() {
        return orderingKey;
    }

    CompletableFuture<T> answer() {
        return answer;
    }

    /**
     * Applies the change. If the change fails, its part of the commit is rolled back and the job is answered at once.
     *
     * @throws RefusedException if the change refuses. What it wrote before that stays in the commit.
     */
    void applyTo(Commit commit) {
        try {
            T result = change.apply(commit);
            reply = () -> answer.complete(result);
            appendedTo = commit.finishJob();
        } catch (RefusedException refused) {
            // A refusal is answered after the sync too, because its reason may be an earlier job of this commit.
            reply = () -> answer.completeExceptionally(refused);
            appendedTo = commit.finishJob();
            throw refused;
        } catch (RuntimeException | OutOfMemoryError e) {
            // A failure of the store itself is logged when the database is reopened.
            if (!StoreException.isCauseOf(e)) {
                Supervisor.global().report("A change to the store", e);
            }
            reply = () -> {};
            commit.rollBackJob();
            fail(e);
        }
    }

    /** Answers after the sync, or later if a topic that the job appended to has a delay. */
    void reply(Map<String, CompletableFuture<?>> delaysByTopic) {
        if (delaysByTopic.isEmpty()) {
            reply.run();
            return;
        }
        CompletableFuture<?>[] delays = appendedTo.stream()
                .map(delaysByTopic::get)
                .filter(Objects::nonNull)
                .toArray(CompletableFuture<?>[]::new);
        var unused = CompletableFuture.allOf(delays).whenComplete((done, error) -> reply.run());
    }

    /** Only the first call counts. */
    void startWaiting() {
        if (waitingSinceNanos.isEmpty()) {
            waitingSinceNanos = OptionalLong.of(System.nanoTime());
        }
    }

    long waitedNanos() {
        return waitingSinceNanos.isEmpty() ? 0 : System.nanoTime() - waitingSinceNanos.getAsLong();
    }

    void fail(Throwable error) {
        answer.completeExceptionally(error);
    }
}
