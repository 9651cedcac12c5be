package dev.sluice.server.http;

import dev.sluice.intake.AppendRequestBuilder;
import dev.sluice.intake.AppendResult;
import dev.sluice.intake.Intake;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Message;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.JsonArrayReader;
import dev.sluice.message.internal.JsonMessageReader;
import dev.sluice.message.internal.KeyField;
import dev.sluice.message.internal.LineReader;
import dev.sluice.message.internal.MessageCodec;
import dev.sluice.message.internal.MessageReader;
import dev.sluice.message.internal.NamedFields;
import dev.sluice.message.internal.Names;
import dev.sluice.message.internal.StreamedJson;
import dev.sluice.message.internal.TextInput;
import dev.sluice.message.internal.Times;
import dev.sluice.message.internal.WireFormat;
import dev.sluice.message.internal.text.Text;
import dev.sluice.server.access.Client;
import dev.sluice.server.access.ClientPolicy;
import dev.sluice.store.log.DelayId;
import dev.sluice.store.state.MessageIds;
import io.vertx.core.http.HttpHeaders;
import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Handles the requests that send messages, and that read or reset a producer's last sequence id (its "mark"). */
final class SendRequests {
    private static final int MAX_INLINE_IDS = 2_000;
    private static final long DELAY_RANGE_BYTES = 64;

    private interface BodyFormat {
        void read(byte[] body, int length, NamedFields fields, AppendRequestBuilder into);
    }

    private final Intake intake;
    private final ClientPolicy policy;
    private final BodyReader bodyReader;
    private final MessageIds ids;

    SendRequests(Intake intake, MessageIds ids, ClientPolicy policy, BodyReader bodyReader) {
        this.ids = ids;
        this.policy = policy;
        this.intake = intake;
        this.bodyReader = bodyReader;
    }

    void sendBody(Exchange exchange) {
        String split = exchange.query().text("split").orElse(null);
        KeyField keyField = exchange.query().text("keyField").map(KeyField::new).orElse(null);
        if (split != null && !split.equals("lines") && !split.equals("array")) {
            throw new InvalidMessageException(
                    "split", Text.quote(split) + " is not known; use split=lines or split=array");
        }
        send(exchange, (body, length, fields, into) -> {
            if (keyField != null && fields.has("key")) {
                throw new InvalidMessageException("keyField", "contradicts key; give only one of them");
            }
            if (split == null) {
                into.add(toMessage(ByteBuffer.wrap(body, 0, length), fields, keyField));
            } else if (split.equals("lines")) {
                readLines(TextInput.of(body, length), fields, keyField, into);
            } else {
                readAll(
                        new JsonArrayReader(TextInput.of(body, length, into.maxMessageBytes()), fields, keyField),
                        into);
            }
        });
    }

    void sendMessages(Exchange exchange) {
        boolean binary = exchange.headerStartsWith(HttpHeaders.CONTENT_TYPE, WireFormat.MEDIA_TYPE);
        send(exchange, binary ? SendRequests::readBinary : SendRequests::readObjects);
    }

    private void send(Exchange exchange, BodyFormat format) {
        String topic = Names.check("topic", exchange.pathText(0));
        QueryParameters query = exchange.query();
        Optional<Long> previous = query.number("previousSequenceId");
        Optional<String> session = query.text("session");
        Optional<Long> requestNumber = query.number("request");
        NamedFields fields = query.fields();
        if (fields.has("value")) {
            throw new InvalidMessageException("value", "belongs in the body");
        }
        if (session.isPresent() != requestNumber.isPresent()) {
            throw new InvalidMessageException("session", "and request go together");
        }
        exchange.replyWhen(
                bodyReader.read(exchange, (body, length, memory) -> {
                    AppendRequestBuilder builder = begin(exchange.client(), topic, length);
                    builder.onGrowth(bytes -> memory.require(length + bytes));
                    previous.ifPresent(builder::after);
                    session.ifPresent(name -> builder.inSession(name, requestNumber.orElseThrow()));
                    try {
                        // A large request may be a second attempt, and the first has used up sequence ids.
                        format.read(body, length, memory.isLarge() ? query.fields() : fields, builder);
                    } catch (InvalidMessageException e) {
                        throw ProblemException.of(e).with("index", builder.count());
                    }
                    CompletableFuture<AppendResult> stored = builder.commit();
                    memory.keepUntilStored(stored, () -> intake.whenWritten(topic), builder.memoryBytes());
                    return stored;
                }),
                result -> session.isPresent() ? toSessionJson(topic, result) : toJson(topic, result));
    }

    AppendRequestBuilder begin(Client client, String topic, int expectedBytes) {
        AppendRequestBuilder builder = intake.begin(topic, expectedBytes);
        if (client.isRestricted()) {
            builder.claimProducerName(client.name(), owner -> policy.checkProducerName(client, owner));
        }
        return builder;
    }

    private static Message toMessage(ByteBuffer value, NamedFields fields, @Nullable KeyField keyField) {
        return keyField == null ? fields.with(value) : fields.with(keyField.keyOf(value), value);
    }

    private static void readLines(
            TextInput body, NamedFields fields, @Nullable KeyField keyField, AppendRequestBuilder into) {
        LineReader lines = new LineReader(body);
        try {
            for (ByteBuffer line = lines.next(); line != null; line = lines.next()) {
                into.add(toMessage(line, fields, keyField));
            }
        } catch (InvalidMessageException e) {
            throw e.atLine(lines.number());
        }
    }

    private static void readObjects(byte[] body, int length, NamedFields fields, AppendRequestBuilder into) {
        readAll(new JsonMessageReader(TextInput.of(body, length, into.maxMessageBytes()), fields), into);
    }

    private static void readAll(MessageReader reader, AppendRequestBuilder into) {
        try {
            for (Message message = reader.next(); message != null; message = reader.next()) {
                into.add(message);
            }
        } catch (InvalidMessageException e) {
            throw e.atLine(reader.line());
        }
    }

    private static void readBinary(byte[] body, int length, NamedFields fields, AppendRequestBuilder into) {
        if (!fields.isEmpty()) {
            throw new InvalidMessageException(
                    null, "a binary batch holds all of its fields, and takes none from the query");
        }
        readBatch(new ByteReader(body, 0, length), into::add);
    }

    /** Reads and checks the messages of a batch from the library. */
    static void readBatch(ByteReader in, Consumer<Message> visitor) {
        WireFormat.checkVersion(in.fixed(1));
        MessageCodec.readAll(in, message -> {
            // The library checks this too, but only the agent's clock decides when a message is due.
            Times.checkUnit("deliverAt", message.getDeliverAt());
            visitor.accept(message);
        });
    }

    /** The time of a sync tells the library whether a second request in flight is worth a second sync. */
    Json toSessionJson(String topic, AppendResult result) {
        return toJson(topic, result).put("syncMicros", TimeUnit.NANOSECONDS.toMicros(intake.syncNanos()));
    }

    private Json toJson(String topic, AppendResult result) {
        Json response = new Json()
                .put("accepted", result.duplicate() ? 0 : result.count())
                .put("duplicates", result.duplicate() ? result.count() : 0)
                .put("time", result.time());
        if (result.appended() > 0) {
            long last = result.firstPosition() + result.appended() - 1;
            response.put("firstPosition", result.firstPosition()).put("lastPosition", last);
            response.put("lastId", ids.idAt(topic, last).toString());
        }
        if (!result.delayRanges().isEmpty()) {
            response.put("delayed", result.count() - result.appended()).put("delayedIds", delayedIds(result));
        }
        return response;
    }

    /** A million ids would take 100 MB as objects, so a long list is produced while it is written. */
    private static Object delayedIds(AppendResult result) {
        Supplier<Stream<Object>> perMessage = () -> {
            Iterator<DelayId> ids = result.delayIds().iterator();
            return IntStream.range(0, result.count())
                    .mapToObj(i -> result.delayed().get(i) ? ids.next().toString() : Json.NULL);
        };
        return result.count() <= MAX_INLINE_IDS
                ? perMessage.get().toList()
                : StreamedJson.array(
                        () -> perMessage.get().iterator(),
                        result.count()
                                + DELAY_RANGE_BYTES * result.delayRanges().size());
    }

    void readLastSequenceId(Exchange exchange) {
        exchange.query().rejectUnknown();
        exchange.replyWhen(
                intake.lastSequenceId(exchange.pathText(0), exchange.pathText(1)),
                mark -> new Json().put("mark", mark.orElse(Message.UNSET)));
    }

    void resetLastSequenceId(Exchange exchange) {
        exchange.query().rejectUnknown();
        exchange.replyWhen(
                intake.resetProducer(exchange.pathText(0), exchange.pathText(1)),
                known -> new Json().put("reset", known));
    }
}
