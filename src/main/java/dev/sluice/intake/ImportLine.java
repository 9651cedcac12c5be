package dev.sluice.intake;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Message;
import dev.sluice.message.MessageFields;
import dev.sluice.message.Placement;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.LocalId;
import dev.sluice.message.internal.MessageCodec;
import dev.sluice.message.internal.Names;
import dev.sluice.message.internal.RawMessageBuilder;
import dev.sluice.message.internal.TextValues;
import dev.sluice.message.internal.text.Text;
import dev.sluice.store.log.Batch;
import dev.sluice.store.log.DelayId;
import dev.sluice.store.log.StoreClock;
import dev.sluice.store.state.ImportLedger;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import net.jpountz.xxhash.XXHash64;
import net.jpountz.xxhash.XXHashFactory;
import org.jspecify.annotations.Nullable;

/**
 * One line of an export.
 *
 * @param id the id that the message has upstream, unless it has a {@code sluice-id} header
 * @param source the name of the agent that first accepted the message
 * @param localId what tells the line from all others of its topic. Unlike the id, it differs for a replayed copy.
 * @param fields the line's fields that are not part of the message
 */
record ImportLine(
        Message message, String topic, State state, String id, String source, Batch.Origin localId, Json fields) {
    static final Set<String> FIELDS = Set.of(
            "topic",
            "state",
            "source",
            "localId",
            "replay",
            "acknowledgedBy",
            "followsEventTime",
            "keyHash",
            "cluster",
            "reason",
            "refusedAt",
            "delayedId",
            "dueAt",
            "dueInMillis",
            "last");

    private static final XXHash64 HASH = XXHashFactory.unsafeInstance().hash64();

    enum State {
        STORED,
        DELAYED,
        DEAD_LETTER
    }

    /** @param givenSource the name of the exporting agent, for a line that does not state it */
    static ImportLine of(Message message, Json fields, long lineNumber, @Nullable String givenSource) {
        State state =
                switch (fields.text("state")) {
                    case "stored" -> State.STORED;
                    case "delayed" -> State.DELAYED;
                    case "deadLetter" -> State.DEAD_LETTER;
                    default ->
                        throw new InvalidMessageException(
                                "state",
                                "must be stored, delayed or deadLetter, as sluice store export writes it; for other message objects, use sluice send --objects");
                };
        String topic = Names.check("topic", fields.text("topic"));
        String source = fields.has("source") ? fields.text("source") : givenSource;
        if (source == null) {
            // This agent's own name could attribute the messages to the wrong device, for good.
            throw new InvalidMessageException(
                    null,
                    "the export does not say which agent it is from; give that agent's sluice.name with --source NAME (in HTTP: source=NAME)");
        }
        String id = state == State.DELAYED && !fields.has("id")
                ? inventId(message, topic, lineNumber, source)
                : fields.text("id");
        Batch.Origin localId = fields.has("localId") ? parseId("localId", fields.text("localId")) : parseId("id", id);
        return new ImportLine(message, topic, state, id, source, localId, fields);
    }

    /**
     * Version 0.1.0 exports a delayed message without an id. Each import of the same file must give it the same one.
     */
    private static String inventId(Message message, String topic, long lineNumber, String source) {
        ByteWriter content = new ByteWriter().text(source).text(topic);
        MessageCodec.write(message, content);
        return new Batch.Origin(HASH.hash(content.array(), 0, content.size(), 0), lineNumber).id();
    }

    private static Batch.Origin parseId(String field, String text) {
        LocalId id = LocalId.parse(field, text);
        return new Batch.Origin(id.runId(), id.position());
    }

    /**
     * Returns false for a line of version 0.1.0, which says neither where a message is pending nor whether it is the
     * last.
     */
    boolean statesProgress() {
        return fields.has("pending");
    }

    /** Returns the clusters that have yet to get the message, or null if the line does not say. */
    @Nullable
    List<String> pending() {
        if (state == State.DEAD_LETTER) {
            return List.of(Names.check("cluster", fields.text("cluster")));
        }
        return statesProgress()
                ? fields.list("pending").stream().map(String::valueOf).toList()
                : null;
    }

    /** Returns the declared subscriptions that had acknowledged the message. */
    List<String> acknowledgedBy() {
        return fields.list("acknowledgedBy").stream().map(String::valueOf).toList();
    }

    /** Returns whether the message is a copy for some clusters, which tables and readers must not see. */
    boolean isCopy() {
        return state == State.DEAD_LETTER || fields.flag("replay");
    }

    ImportLedger.Series series() {
        return new ImportLedger.Series(
                topic,
                state == State.DEAD_LETTER ? Names.check("cluster", fields.text("cluster")) : "",
                localId.runId());
    }

    /** Returns the message with all that it needs to arrive upstream as it would have from its first agent. */
    RawMessageBuilder toBuilder() {
        RawMessageBuilder builder = new RawMessageBuilder(message).origin(id, source);
        if (fields.has("partition")) {
            builder.placement(new Placement.Partition((int) number("partition", 0, Integer.MAX_VALUE)));
        } else if (fields.has("keyHash")) {
            builder.placement(Stream.of(Placement.Hash.values())
                    .filter(hash -> hash.name().equalsIgnoreCase(fields.text("keyHash")))
                    .findFirst()
                    .orElseThrow(() -> new InvalidMessageException(
                            "keyHash", Text.quote(fields.text("keyHash")) + " is not known")));
        }
        return builder;
    }

    /**
     * Returns when a delayed message becomes due. For {@code deliverAfter}, the time since the export counts only if
     * the clocks of both devices are plausible, so that a wrong clock cannot end the delay early.
     */
    DelayId due(StoreClock.Reading now) {
        if (message.getDeliverAt() != Message.UNSET) {
            return new DelayId(true, message.getDeliverAt(), 0);
        }
        long max = MessageFields.MAX_TIME_MILLIS;
        long left = fields.has("dueInMillis") ? number("dueInMillis", -max, max) : message.getDeliverAfterMillis();
        if (fields.has("dueAt")) {
            long dueAt = number("dueAt", 0, 2 * max);
            if (now.wall() >= dueAt - left && StoreClock.isPlausibleDowntime(dueAt - left, now.wall())) {
                return new DelayId(true, dueAt, 0);
            }
        }
        return new DelayId(false, now.delay() + Math.max(0, left), 0);
    }

    /** See {@link Batch.Import#follows}. */
    long follows() {
        if (state == State.DELAYED) {
            return Batch.Import.FOLLOWS_ALL;
        }
        return fields.has("followsEventTime") ? number("followsEventTime", 0, Long.MAX_VALUE) : 0;
    }

    long refusedAt(StoreClock.Reading now) {
        return fields.has("refusedAt") ? number("refusedAt", 0, MessageFields.MAX_TIME_MILLIS) : now.wall();
    }

    private long number(String field, long min, long max) {
        long number = TextValues.parseLong(field, fields.text(field));
        if (number < min || number > max) {
            throw new InvalidMessageException(field, "must be from " + min + " to " + max);
        }
        return number;
    }
}
