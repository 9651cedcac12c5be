package dev.sluice.table.decode;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.config.TableSettings;
import dev.sluice.message.Header;
import dev.sluice.message.KeyValueEncodingType;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.MessageCodec;
import dev.sluice.message.internal.RawMessageBuilder;
import dev.sluice.runtime.Heap;
import dev.sluice.runtime.MemoryBudget;
import dev.sluice.runtime.MemoryPool;
import dev.sluice.schema.DecodingException;
import dev.sluice.schema.MessageSchema;
import dev.sluice.schema.Payload;
import dev.sluice.schema.PayloadDecoder;
import dev.sluice.store.state.KeyRange;
import dev.sluice.store.state.Row;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Turns a message into the row with its plain key and its JSON value. Thread-safe, and uses no network. */
final class MessageDecoder {
    private static final Logger LOG = Logger.getLogger(MessageDecoder.class);
    private static final String KEY_HEADER = "__key_schema_id";
    private static final String VALUE_HEADER = "__value_schema_id";

    private static final int MAX_KEY_BYTES = 64 << 10;
    private static final int MAX_JSON_BYTES = MemoryBudget.LARGE_BYTES;

    /** Larger values are decoded one at a time for all tables, and with memory from the budget. */
    private static final int ORDINARY_JSON_BYTES = 128 << 10;

    private static final Object LARGE_VALUE_LOCK = new Object();

    /** The output while it grows, and what the decoder needs besides. */
    private static final int COPIES_OF_LARGE_VALUE = 4;

    private final TableSettings settings;
    private final Schemas schemas;
    private final MemoryBudget memory;
    private final IntPredicate deletes;
    private final Supplier<WaitingMessages> generation;
    private final AtomicLong failuresInThisRun = new AtomicLong();
    private volatile CompletableFuture<?> urgentChecks = SchemaChecker.DONE;
    private CompletableFuture<?> lastUrgentCheck = SchemaChecker.DONE;

    /** @param deletes tells from a value's length, which is -1 for null, whether the message deletes its key */
    MessageDecoder(
            TableSettings settings,
            Schemas schemas,
            MemoryBudget memory,
            IntPredicate deletes,
            Supplier<WaitingMessages> generation) {
        this.settings = settings;
        this.schemas = schemas;
        this.memory = memory;
        this.deletes = deletes;
        this.generation = generation;
    }

    /**
     * Returns the decoded row or, if a schema is missing, a {@linkplain Row#isWaiting waiting} message. Returns null if
     * the plain key lacks the table's prefix.
     *
     * @param brokerSchema null if the message has none, and may be in Confluent's framing
     */
    @Nullable
    Row decode(Row row, @Nullable MessageSchema brokerSchema) {
        StoredMessage message = row.message();
        boolean isTombstone = deletes(message);
        byte[] key = brokerSchema != null ? plainKey(message, brokerSchema) : plainKey(message);
        if (key == null) {
            return row.asWaiting(row.key());
        }
        if (!KeyRange.ALL.withPrefix(settings.keyPrefix().getBytes(UTF_8)).contains(key)) {
            return null;
        }
        RawMessageBuilder decoded = new RawMessageBuilder(message).rawKey(key);
        if (!Arrays.equals(key, message.getKeyBytes())
                && message.getKeyValueEncodingType() == KeyValueEncodingType.SEPARATED) {
            // It is no pair any more, whose key a view would show in base64.
            decoded.allocatedValue(isTombstone ? null : MessageCodec.valueView(message));
        }
        if (!isTombstone) {
            ByteBuffer value = brokerSchema != null ? json(message, brokerSchema) : json(message);
            if (value == null) {
                return row.asWaiting(key);
            }
            decoded.rawValue(value);
        }
        return Row.ofDecoded(
                decoded.buildStored(message.getRunId(), message.getPosition(), message.getPublishTime()),
                isTombstone,
                message,
                row.writtenAt());
    }

    /** Returns the id of a schema that the message needs and that is not in the store, or null if there is none. */
    @Nullable
    String missingSchema(StoredMessage message) {
        return Stream.of(framedKey(message), deletes(message) ? null : framedValue(message))
                .filter(Objects::nonNull)
                .map(payload -> Objects.requireNonNull(payload.schemaId()))
                .filter(id -> schemas.find(id) == null)
                .findFirst()
                .orElse(null);
    }

    /** Completes once the urgent checks of schemas that this table's messages have caused are over. */
    CompletableFuture<?> urgentChecks() {
        return urgentChecks;
    }

    private synchronized void addUrgentCheck(CompletableFuture<?> check) {
        if (!check.isDone() && check != lastUrgentCheck) {
            lastUrgentCheck = check;
            urgentChecks = CompletableFuture.allOf(urgentChecks, check);
        }
    }

    private @Nullable PayloadDecoder decoderOf(Payload payload) {
        String id = Objects.requireNonNull(payload.schemaId());
        Schemas.Parsed schema = schemas.find(id);
        if (schema == null) {
            return null;
        }
        if (generation.get().schemaUses().add(id, schema.fingerprint(), schemas.fetchCount())) {
            addUrgentCheck(schemas.checker().onUse(id, settings));
        }
        return schema.decoder();
    }

    private void onMismatch(Payload payload) {
        addUrgentCheck(schemas.checker().onMismatch(Objects.requireNonNull(payload.schemaId())));
    }

    private boolean deletes(StoredMessage message) {
        return deletes.test(message.size() == 0 && message.getData() == null ? -1 : message.size());
    }

    private static boolean isDecodable(StoredMessage message) {
        return !message.isEncrypted() && message.getKeyValueEncodingType() != KeyValueEncodingType.INLINE;
    }

    // Confluent's framing. A null result means that the schema is missing.

    private @Nullable Payload framedKey(StoredMessage message) {
        return settings.decode().key() ? Payload.framed(keyOf(message), header(message, KEY_HEADER)) : null;
    }

    private @Nullable Payload framedValue(StoredMessage message) {
        return settings.decode().value() && isDecodable(message)
                ? Payload.framed(MessageCodec.valueView(message), header(message, VALUE_HEADER))
                : null;
    }

    private byte @Nullable [] plainKey(StoredMessage message) {
        Payload payload = framedKey(message);
        if (payload == null) {
            return message.getKeyBytes();
        }
        PayloadDecoder decoder = decoderOf(payload);
        try {
            return decoder == null ? null : decoder.toPlainKey(payload, MAX_KEY_BYTES);
        } catch (DecodingException e) {
            onMismatch(payload);
            countFailure(message, "key", e);
            return message.getKeyBytes();
        }
    }

    private @Nullable ByteBuffer json(StoredMessage message) {
        Payload payload = framedValue(message);
        if (payload == null) {
            return MessageCodec.valueView(message);
        }
        PayloadDecoder decoder = decoderOf(payload);
        try {
            return decoder == null ? null : toJson(decoder, payload);
        } catch (DecodingException e) {
            onMismatch(payload);
            countFailure(message, "value", e);
            return MessageCodec.valueView(message);
        }
    }

    private static byte @Nullable [] header(StoredMessage message, String name) {
        byte[] last = null;
        for (Header header : message.getHeaders()) {
            last = header.name().equals(name) ? header.bytes() : last;
        }
        return last;
    }

    // A broker's schemas

    /** The key inside an inline pair is no part of the message's key, by which the topic is compacted. */
    private byte[] plainKey(StoredMessage message, MessageSchema schema) {
        try {
            if (settings.decode().key() && schema.key() != null && !schema.isInlinePair()) {
                return schemas.decoderOf(schema.key()).toPlainKey(Payload.unframed(keyOf(message)), MAX_KEY_BYTES);
            }
        } catch (DecodingException e) {
            countFailure(message, "key", e);
        }
        return keyOf(message).array();
    }

    private ByteBuffer json(StoredMessage message, MessageSchema schema) {
        ByteBuffer value = MessageCodec.valueView(message);
        try {
            if (settings.decode().value() && schema.value() != null && isDecodable(message)) {
                return toJson(
                        schemas.decoderOf(schema.value()),
                        schema.isInlinePair() ? Payload.valueOfPair(value) : Payload.unframed(value));
            }
        } catch (DecodingException e) {
            countFailure(message, "value", e);
        }
        return value;
    }

    private static ByteBuffer keyOf(StoredMessage message) {
        return ByteBuffer.wrap(Objects.requireNonNull(message.getKeyBytes()));
    }

    private ByteBuffer toJson(PayloadDecoder decoder, Payload payload) throws DecodingException {
        try {
            return decoder.toJson(payload, ORDINARY_JSON_BYTES);
        } catch (DecodingException.TooLarge e) {
            synchronized (LARGE_VALUE_LOCK) {
                // The caller may hold memory already, so it must not wait for more.
                MemoryPool.Reservation copies = memory.large().charge((long) COPIES_OF_LARGE_VALUE * MAX_JSON_BYTES);
                try (copies) {
                    Heap.makeRoomFor(copies.bytes());
                    return decoder.toJson(payload, MAX_JSON_BYTES);
                }
            }
        }
    }

    private void countFailure(StoredMessage message, String part, DecodingException cause) {
        generation.get().countUndecodable();
        // Logs only the 1st, 2nd, 4th, 8th failure and so on, so that a topic full of them cannot flood the log.
        if (Long.bitCount(failuresInThisRun.incrementAndGet()) == 1) {
            LOG.warnf(
                    "Table %s keeps the %s of the message at position %d as it is, since %s",
                    settings.name(), part, message.getPosition(), cause.getMessage());
        }
    }
}
