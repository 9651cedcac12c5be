package dev.sluice.cli;

import dev.sluice.client.MessageId;
import dev.sluice.client.Producer;
import dev.sluice.client.ProducerBuilder;
import dev.sluice.client.SluiceException;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Message;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The messages of one {@code sluice send} on their way, and how far they have got. What is stored has no holes. */
final class Upload {
    private static final long PROGRESS_NANOS = TimeUnit.MILLISECONDS.toNanos(250);
    private static final int PROGRESS_MESSAGES = 4_096;

    /** A place in the input. */
    record Line(String source, long number) {}

    private record Sent(String source, long line, CompletableFuture<MessageId> result) {}

    private final ProducerBuilder builder;
    private final Consumer<MessageId> onStored;
    private final Queue<Sent> unsettled = new ArrayDeque<>();
    private @Nullable Producer producer;
    private long stored;
    private long shownAt = System.nanoTime();
    private Line resumeAt = new Line("", 1);
    private boolean stopped;

    Upload(ProducerBuilder builder, Consumer<MessageId> onStored) {
        this.builder = builder.stopOnFailure(true);
        this.onStored = onStored;
    }

    /** Sends a message, or throws the failure of an earlier one. */
    synchronized void add(Message message, String source, long line) throws SluiceException {
        if (stopped) {
            return;
        }
        String name = message.getProducerName();
        if (producer == null) {
            producer = (name == null ? builder : builder.producerName(name)).create();
        }
        if (!Objects.equals(name, producer.getProducerName())) {
            throw new InvalidMessageException("producer", "must be the same for all messages");
        }
        if (name == null && message.getSequenceId() != Message.UNSET) {
            throw new InvalidMessageException("producer", "is missing; producer and sequenceId go together");
        }
        unsettled.add(new Sent(source, line, producer.sendAsync(message)));
        collect(false);
    }

    /** Waits for all that was sent. */
    synchronized void finish() throws SluiceException {
        try {
            collect(true);
        } finally {
            Terminal.progress("");
        }
    }

    /** Sends no more, whatever is added, and says whether it was still going. */
    synchronized boolean stop() {
        boolean going = !stopped;
        stopped = true;
        return going;
    }

    synchronized long stored() {
        return stored;
    }

    /** The first line that is not known to be stored. */
    synchronized Line resumeAt() {
        return unsettled.isEmpty() ? resumeAt : new Line(unsettled.element().source, unsettled.element().line);
    }

    private void collect(boolean wait) throws SluiceException {
        while (!unsettled.isEmpty() && (wait || unsettled.element().result.isDone())) {
            try {
                onStored.accept(unsettled.element().result.join());
            } catch (CompletionException e) {
                if (e.getCause() instanceof SluiceException failure) {
                    throw failure;
                }
                throw e;
            }
            Sent done = unsettled.remove();
            if (unsettled.isEmpty()) {
                resumeAt = new Line(done.source, done.line + 1);
            }
            if (++stored % PROGRESS_MESSAGES == 0 && System.nanoTime() - shownAt > PROGRESS_NANOS) {
                shownAt = System.nanoTime();
                Terminal.progress(Terminal.count(stored, "message") + " stored");
            }
        }
    }
}
