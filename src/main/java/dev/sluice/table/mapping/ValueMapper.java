package dev.sluice.table.mapping;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonPointer;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import dev.sluice.message.Header;
import dev.sluice.message.Message;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.JsonField;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Extracts a row's value from its message. A null value deletes the row, and an exception leaves the row unchanged. */
interface ValueMapper {
    @Nullable
    ByteBuffer valueOf(StoredMessage message) throws IOException;

    /** Creates the mapper for a table's {@code value} setting, which must have been validated. */
    static ValueMapper of(String setting) {
        if (setting.startsWith("/")) {
            JsonPointer pointer = JsonPointer.compile(setting);
            return message -> field(message, pointer);
        }
        String name = setting.substring(setting.indexOf(':') + 1);
        return setting.startsWith("property:")
                ? message -> property(message, name)
                : message -> wrap(metadata(message, name));
    }

    private static @Nullable ByteBuffer field(StoredMessage message, JsonPointer pointer) throws IOException {
        try {
            JsonField field = JsonField.find(ByteBuffer.wrap(Objects.requireNonNull(message.getData())), pointer);
            if (field == null) {
                throw new IOException("its value has nothing at " + pointer);
            }
            return field.type() == JsonToken.VALUE_NULL ? null : field.content();
        } catch (JsonProcessingException e) {
            throw new IOException("its value is not JSON: " + Json.reason(e), e);
        }
    }

    private static @Nullable ByteBuffer property(StoredMessage message, String name) {
        return wrap(message.getHeaders().stream()
                .filter(header -> header.name().equals(name))
                .reduce((earlier, later) -> later)
                .map(Header::bytes)
                .orElse(null));
    }

    private static byte @Nullable [] metadata(StoredMessage message, String name) {
        if (name.equals("orderingKey")) {
            return message.getOrderingKey();
        }
        Object value =
                switch (name) {
                    case "eventTime" -> message.getEventTime();
                    case "publishTime" -> message.getPublishTime();
                    case "position" -> message.getPosition();
                    case "sequenceId" -> message.getSequenceId() == Message.UNSET ? null : message.getSequenceId();
                    default -> message.getProducerName();
                };
        return value == null ? null : value.toString().getBytes(UTF_8);
    }

    private static @Nullable ByteBuffer wrap(byte @Nullable [] bytes) {
        return bytes == null ? null : ByteBuffer.wrap(bytes);
    }
}
