package dev.sluice.table.query;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.RawMessageBuilder;
import dev.sluice.message.internal.text.PointerSyntax;
import dev.sluice.store.state.Row;
import dev.sluice.store.state.RowValue;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Picks fields of a row's value. The result is an object with those fields that the row has, in their nesting and with
 * their exact bytes. An element of an array appears as a member that is named by its index.
 */
public final class Projection {
    /** Keeps each row as it is. */
    public static final Projection ALL = new Projection();

    private static final int MAX_FIELDS = 100;

    /** The projections of this object's members, by their names as JSON strings. */
    private final Map<String, Projection> members = new LinkedHashMap<>();

    /** Set if the whole value at this place is picked. */
    private @Nullable FieldPath picked;

    private Projection() {}

    /** Parses JSON Pointers that are separated by commas. */
    public static Projection parse(String list) {
        List<String> pointers = PointerSyntax.split(list);
        if (pointers.size() > MAX_FIELDS) {
            throw new InvalidMessageException("fields", "may name at most " + MAX_FIELDS + " fields");
        }
        Projection root = new Projection();
        for (String pointer : pointers) {
            FieldPath field = FieldPath.parse("fields", pointer);
            Projection node = root;
            for (String name : field.names()) {
                String quoted = '"' + new String(JsonStringEncoder.getInstance().quoteAsString(name)) + '"';
                node = node.members.computeIfAbsent(quoted, unused -> new Projection());
            }
            node.picked = field;
        }
        return root;
    }

    /** Returns the row's message with the picked fields as its value. */
    public StoredMessage apply(Row row) {
        StoredMessage message = row.message();
        if (members.isEmpty() || row.isTombstone()) {
            return message;
        }
        RowValue value = new RowValue().of(row);
        ByteWriter out = new ByteWriter();
        if (!JsonScanner.isValid(value.array(), value.start(), value.end()) || !write(value, out)) {
            out.truncate(0);
            out.fixed('{', 1).fixed('}', 1);
        }
        return new RawMessageBuilder(message)
                .encrypted(false)
                .replaceValue(ByteBuffer.wrap(out.array(), 0, out.size()))
                .buildStored(message.getRunId(), message.getPosition(), message.getPublishTime());
    }

    /** Returns false if the row has none of the fields. What was written must then be discarded. */
    private boolean write(RowValue row, ByteWriter out) {
        if (picked != null) {
            int start = picked.find(row.array(), row.start(), row.end());
            if (start != JsonScanner.NONE) {
                out.raw(row.array(), start, JsonScanner.skipValue(row.array(), start, row.end()) - start);
            }
            return start != JsonScanner.NONE;
        }
        boolean hasMembers = false;
        for (Map.Entry<String, Projection> member : members.entrySet()) {
            int size = out.size();
            out.fixed(hasMembers ? ',' : '{', 1)
                    .raw(member.getKey().getBytes(UTF_8))
                    .fixed(':', 1);
            if (member.getValue().write(row, out)) {
                hasMembers = true;
            } else {
                out.truncate(size);
            }
        }
        out.fixed('}', 1);
        return hasMembers;
    }
}
