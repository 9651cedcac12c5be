package dev.sluice.cli;

import dev.sluice.client.MessageId;
import dev.sluice.client.Producer;
import dev.sluice.client.ProducerBuilder;
import dev.sluice.client.SluiceException;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Message;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The messages of one {@code sluice send} on their way, and how far they have got. What is stored has no holes. */
final class Upload {
    private static final long PROGRESS_NANOS = TimeUnit.MILLISECONDS.toNanos(250);
    private static final int PROGRESS_MESSAGES = 4_096;

    private record Sent(String source, long line, CompletableFuture<MessageId> result) {}

    private final ProducerBuilder builder;
    private final long skip;
    private final Consumer<MessageId> onStored;
    private final Queue<Sent> unsettled = new ArrayDeque<>();
    private @Nullable Producer producer;
    private long skipped;
    private long stored;
    private long shownAt = System.nanoTime();
    private boolean over;

    Upload(ProducerBuilder builder, long skip, Consumer<MessageId> onStored) {
        this.builder = builder.stopOnFailure(true);
        this.skip = skip;
        this.onStored = onStored;
    }

    /** Sends a message, or throws the failure of an earlier one. */
    synchronized void add(Message message, String source, long line) throws IOException {
        if (over || skipped < skip) {
            skipped++;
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
        while (!unsettled.isEmpty() && unsettled.element().result.isDone()) {
            settleOldest(0);
        }
    }

    /** Waits for all that was sent, for at most this long each. */
    synchronized void settle(long millis) throws IOException {
        while (!unsettled.isEmpty()) {
            settleOldest(millis);
        }
    }

    /** Says that all went well. */
    synchronized void succeed() {
        over = true;
        Terminal.progress("");
        Terminal.note(Terminal.count(stored, "message") + " stored");
    }

    /**
     * Settles what was sent, and says where things stand, unless that has been said.
     *
     * @param place the first in the input that was not sent
     */
    synchronized void fail(String problem, String place, long waitMillis) {
        if (over) {
            return;
        }
        over = true;
        String cause = problem;
        String resumeAt = place;
        String doubt = "";
        try {
            settle(waitMillis);
        } catch (IOException e) {
            // An earlier message's failure is the one that counts.
            resumeAt = place(unsettled.element().source, unsettled.element().line);
            cause = resumeAt + ": " + e.getMessage();
            doubt = e instanceof SluiceException.Refused ? "" : ", and the last request may have been too";
        }
        Terminal.progress("");
        Terminal.error(cause);
        Terminal.note(Terminal.count(stored, "message") + " stored" + doubt + "; to resume from " + resumeAt
                + ", run this again with --skip " + (skip + stored));
    }

    static String place(String source, long line) {
        return "line " + line + " of " + source;
    }

    private void settleOldest(long millis) throws IOException {
        try {
            onStored.accept(unsettled.element().result.get(millis, TimeUnit.MILLISECONDS));
        } catch (ExecutionException e) {
            throw e.getCause() instanceof SluiceException failure ? failure : new IOException(e);
        } catch (InterruptedException | TimeoutException e) {
            throw new InterruptedIOException("interrupted");
        }
        unsettled.remove();
        if (++stored % PROGRESS_MESSAGES == 0 && System.nanoTime() - shownAt > PROGRESS_NANOS) {
            shownAt = System.nanoTime();
            Terminal.progress(Terminal.count(stored, "message") + " stored");
        }
    }
}
