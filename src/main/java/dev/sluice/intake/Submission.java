package dev.sluice.intake;

import dev.sluice.intake.Consignment.Held;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Message;
import dev.sluice.store.Chunk;
import dev.sluice.store.ChunkBuilder;
import dev.sluice.store.Clocks;
import dev.sluice.store.DelayId;
import dev.sluice.store.Store;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One request on its way in. After an exception it is of no further use, and nothing of it is stored. */
public final class Submission {
    private static final int MAX_MESSAGES = 1_000_000;
    private static final int MAX_DUE_TIMES = 100_000;
    /** For all of a message but its value. */
    private static final int MAX_FIELD_BYTES = 1 << 20;

    private final Store store;
    private final Routing routing;
    private final Runnable onDelayed;
    private final String topic;
    private final int maxMessageBytes;
    private final int expectedBytes;
    private final List<String> defaults;
    private final Clocks.Now now;
    private final long nothingDueFor;
    private final Sequence sequence;

    private final ChunkBuilder prompt;
    private final List<Chunk> promptChunks = new ArrayList<>();
    private @Nullable ChunkBuilder held;
    private DelayId heldDue = new DelayId(true, 0, 0);
    private final List<Held> heldChunks = new ArrayList<>();
    private final BitSet delayed = new BitSet();
    private int count;
    private boolean onlyDeletes = true;

    Submission(Store store, Routing routing, Runnable onDelayed, String topic, int maxMessageBytes, int expectedBytes) {
        this.store = store;
        this.routing = routing;
        this.onDelayed = onDelayed;
        this.topic = topic;
        this.maxMessageBytes = maxMessageBytes;
        this.expectedBytes = expectedBytes;
        this.defaults = routing.defaults(topic, store.topic(topic));
        this.now = store.clocks().now();
        this.nothingDueFor = store.schedule().heads().millisLeft(now);
        this.sequence = new Sequence(topic);
        this.prompt = newBuilder();
    }

    /** Marks this as a numbered request of an unnamed producer, so that its retry is recognised. */
    public void inSession(String session, long request) {
        sequence.inSession(session, request);
    }

    /** Has this stored only if its producer's mark has reached the given id. */
    public void after(long sequenceId) {
        sequence.after(sequenceId);
    }

    /** How many messages have been added. */
    public int count() {
        return count;
    }

    /** Checks and copies a message. */
    public void add(Message message) {
        if (count == MAX_MESSAGES) {
            throw InvalidMessageException.overLimit(null, "a request holds at most " + MAX_MESSAGES + " messages");
        }
        if (message.size() > maxMessageBytes) {
            throw InvalidMessageException.overLimit(
                    "value", "has " + message.size() + " bytes, and sluice.max-message-size is " + maxMessageBytes);
        }
        if (!message.getReplicationClusters().isEmpty()) {
            routing.check(message.getReplicationClusters());
        }
        DelayId due = dueTime(message);
        ByteBuffer encoded = due == null ? addPrompt(message) : addHeld(message, due);
        if (encoded.remaining() - message.size() > MAX_FIELD_BYTES) {
            throw InvalidMessageException.overLimit(
                    null, "the keys and properties of a message may have at most " + MAX_FIELD_BYTES + " bytes");
        }
        sequence.add(message, encoded);
        onlyDeletes &= message.size() == 0 && message.hasKey();
        count++;
    }

    /** When the message falls due, or null if it may join the log at once. */
    private @Nullable DelayId dueTime(Message message) {
        long delay = message.getDeliverAfterMillis();
        if (delay == Message.UNSET && message.getDeliverAt() == Message.UNSET) {
            return null;
        }
        // The clock was rounded down, so one millisecond more keeps the delay whole.
        DelayId due = delay == Message.UNSET
                ? new DelayId(true, message.getDeliverAt(), 0)
                : new DelayId(false, now.delay() + delay + Long.signum(delay), 0);
        // One that is due already must still not overtake any that the schedule has yet to release.
        return due.millisLeft(now) <= 0 && due.millisLeft(now) < nothingDueFor ? null : due;
    }

    private ByteBuffer addPrompt(Message message) {
        if (prompt.isFull()) {
            promptChunks.add(prompt.take());
        }
        return prompt.add(message);
    }

    private ByteBuffer addHeld(Message message, DelayId due) {
        if (held == null) {
            held = newBuilder();
        } else if (held.isFull() || !due.equals(heldDue)) {
            heldChunks.add(new Held(heldDue, held.take()));
        }
        if (heldChunks.size() == MAX_DUE_TIMES) {
            throw InvalidMessageException.overLimit(null, "a request holds at most " + MAX_DUE_TIMES + " due times");
        }
        heldDue = due;
        delayed.set(count);
        return held.add(message);
    }

    /** Stores all that was added; call it once. The answer comes once it is synced, on the writer's thread. */
    public CompletableFuture<Receipt> commit() {
        if (count == 0) {
            return CompletableFuture.completedFuture(new Receipt(0, false, 0, now.wall(), delayed, List.of()));
        }
        Consignment sealed = seal();
        return store.accept(commit -> sequence.storeOnce(store.marks(), commit, () -> {
            sealed.admit(commit, 0);
            return sealed.append(commit, store.schedule(), onDelayed);
        }));
    }

    /** In place of {@link #commit}, for a door that has its own rules on when to store: see {@link Intake#append}. */
    public Consignment seal() {
        Chunk last = prompt.finish();
        if (last.count() > 0) {
            promptChunks.add(last);
        }
        if (held != null) {
            heldChunks.add(new Held(heldDue, held.finish()));
        }
        return new Consignment(topic, now.wall(), promptChunks, heldChunks, delayed, onlyDeletes);
    }

    private ChunkBuilder newBuilder() {
        return new ChunkBuilder(defaults, routing::isCluster, expectedBytes);
    }
}
