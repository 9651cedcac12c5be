package dev.sluice.cli.input;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Message;
import dev.sluice.message.internal.KeyField;
import dev.sluice.message.internal.NamedFields;
import dev.sluice.message.internal.text.Text;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Turns a line of input into a message: finds its key, and recognizes the text that stands for null. */
final class LineParser {
    private final NamedFields fields;
    private final byte @Nullable [] separator;
    private final @Nullable KeyField keyField;
    private final @Nullable ByteBuffer nullMarker;

    LineParser(NamedFields fields, @Nullable String separator, @Nullable String keyField, @Nullable String nullMarker) {
        if (separator != null && separator.isEmpty()) {
            throw new InvalidMessageException("--key-separator", "must not be empty");
        }

        this.fields = fields;
        this.separator =
                separator == null ? null : separator.replace("\\t", "\t").getBytes(UTF_8);
        this.keyField = keyField == null ? null : new KeyField(keyField);
        this.nullMarker = nullMarker == null ? null : ByteBuffer.wrap(nullMarker.getBytes(UTF_8));
    }

    Message parse(ByteBuffer line) {
        if (separator != null) {
            int at = indexOf(line, separator);
            ByteBuffer key = ByteBuffer.wrap(line.array(), line.position(), at - line.position());
            return fields.with(
                    key.equals(nullMarker) ? null : Arrays.copyOfRange(line.array(), line.position(), at),
                    orNull(line.position(at + separator.length)));
        }
        return keyField == null ? fields.with(orNull(line)) : fields.with(keyField.keyOf(line), line);
    }

    private @Nullable ByteBuffer orNull(ByteBuffer value) {
        return value.equals(nullMarker) ? null : value;
    }

    private static int indexOf(ByteBuffer line, byte[] separator) {
        byte[] bytes = line.array();
        for (int at = line.position(); at + separator.length <= line.limit(); at++) {
            if (bytes[at] == separator[0]
                    && Arrays.equals(bytes, at, at + separator.length, separator, 0, separator.length)) {
                return at;
            }
        }
        throw new InvalidMessageException(
                null, "there is no key separator " + Text.quote(new String(separator, UTF_8)));
    }
}
