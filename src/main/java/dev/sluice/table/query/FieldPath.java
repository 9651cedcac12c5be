package dev.sluice.table.query;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonPointer;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.text.PointerSyntax;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A JSON Pointer to a field of a row's value. The empty pointer stands for the whole value. */
public final class FieldPath {
    private final String pointer;
    private final byte[][] names;

    /** For each name, the array index that it can also mean, or -1. */
    private final int[] indexes;

    private FieldPath(String pointer) {
        List<JsonPointer> steps = Stream.iterate(
                        JsonPointer.compile(pointer), rest -> !rest.matches(), JsonPointer::tail)
                .toList();
        this.pointer = pointer;
        this.names = steps.stream()
                .map(step -> step.getMatchingProperty().getBytes(UTF_8))
                .toArray(byte[][]::new);
        this.indexes = steps.stream().mapToInt(JsonPointer::getMatchingIndex).toArray();
    }

    static final FieldPath WHOLE_VALUE = new FieldPath("");

    /** Throws an {@link InvalidMessageException} that names the parameter, if the pointer is malformed. */
    public static FieldPath parse(String parameter, String pointer) {
        String problem = PointerSyntax.problem(pointer);
        if (problem != null) {
            throw new InvalidMessageException(parameter, problem);
        }
        return new FieldPath(pointer);
    }

    /**
     * Returns the offset of the field's value, or {@link JsonScanner#NONE}. The text after that offset is not checked.
     */
    int find(byte[] json, int start, int end) {
        int at = JsonScanner.skipSpace(json, start, end);
        for (int step = 0; step < names.length && at != JsonScanner.NONE && at < end; step++) {
            if (json[at] == '{') {
                at = JsonScanner.findMember(json, at, end, names[step]);
            } else {
                at = json[at] == '[' && indexes[step] >= 0
                        ? JsonScanner.findElement(json, at, end, indexes[step])
                        : JsonScanner.NONE;
            }
        }
        return at < end ? at : JsonScanner.NONE;
    }

    List<String> names() {
        return Stream.of(names).map(name -> new String(name, UTF_8)).toList();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof FieldPath path && pointer.equals(path.pointer);
    }

    @Override
    public int hashCode() {
        return pointer.hashCode();
    }

    @Override
    public String toString() {
        return pointer;
    }
}
