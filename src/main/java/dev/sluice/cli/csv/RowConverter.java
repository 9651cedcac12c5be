package dev.sluice.cli.csv;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.io.SerializedString;
import com.fasterxml.jackson.core.util.ByteArrayBuilder;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Message;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.NamedFields;
import dev.sluice.message.internal.text.Text;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Converts the rows of one file into messages, whose values are JSON objects with a field for each named column. */
final class RowConverter {
    /** Converting a number takes time that grows faster than its length. */
    private static final int MAX_NUMBER_CHARS = 1_000;

    private record Column(int index, SerializedString name, boolean number) {}

    private final CsvFormat format;
    private final NamedFields fields;
    private final Column[] columns;
    private final int keyIndex;
    private final char @Nullable [] nullMarker;
    private final ByteArrayBuilder bytes = new ByteArrayBuilder();
    private final JsonGenerator json;

    RowConverter(CsvHeader header, CsvFormat format, NamedFields fields) throws IOException {
        this.format = format;
        this.fields = fields;
        this.keyIndex = format.keyColumn() == null ? -1 : header.indexOf(format.keyColumn(), "--key-field");
        Set<Integer> numbers = format.numbers().stream()
                .map(name -> header.indexOf(name, "--numbers"))
                .collect(Collectors.toSet());
        List<String> names = header.names();
        this.columns = IntStream.range(0, names.size())
                .filter(i -> !names.get(i).isEmpty())
                .mapToObj(i -> new Column(i, new SerializedString(names.get(i)), numbers.contains(i)))
                .toArray(Column[]::new);
        this.nullMarker =
                format.nullMarker() == null ? null : format.nullMarker().toCharArray();
        this.json = Json.FACTORY.createGenerator(bytes);
    }

    Message toMessage(CsvRow row) throws IOException {
        bytes.reset();
        json.writeStartObject();
        for (Column column : columns) {
            json.writeFieldName(column.name);
            if (isNullMarker(row, column.index) || (column.number && row.isBlank(column.index))) {
                json.writeNull();
            } else if (column.number) {
                json.writeNumber(number(row.text(column.index), column));
            } else {
                json.writeString(row.chars(), row.offset(column.index), row.length(column.index));
            }
        }
        json.writeEndObject();
        json.flush();
        ByteBuffer value = ByteBuffer.wrap(bytes.toByteArray());
        return keyIndex < 0 ? fields.with(value) : fields.with(key(row), value);
    }

    private byte @Nullable [] key(CsvRow row) {
        if (isNullMarker(row, keyIndex)) {
            return null;
        }
        if (row.isBlank(keyIndex)) {
            throw new InvalidMessageException(
                    null, "the cell for the key is empty; to send such rows without a key, give --null-marker ''");
        }
        return row.text(keyIndex).getBytes(UTF_8);
    }

    private boolean isNullMarker(CsvRow row, int cell) {
        return nullMarker != null && row.hasText(cell, nullMarker);
    }

    /** Keeps every digit. A separator of thousands is refused, because 1,234 and 1.234 can each mean two numbers. */
    private BigDecimal number(String cell, Column column) {
        if (cell.length() > MAX_NUMBER_CHARS || (format.decimalComma() && cell.contains("."))) {
            throw notANumber(cell, column);
        }
        try {
            // Some locales save negative numbers with Unicode's minus sign.
            return new BigDecimal((format.decimalComma() ? cell.replace(',', '.') : cell)
                    .replace('\u2212', '-')
                    .strip());
        } catch (NumberFormatException e) {
            throw notANumber(cell, column);
        }
    }

    private InvalidMessageException notANumber(String cell, Column column) {
        String advice = !format.decimalComma() && cell.contains(",")
                ? "if its comma is the decimal mark, give --decimal-comma, and otherwise save it without separators of thousands"
                : "save it as in " + (format.decimalComma() ? "-1234,5" : "-1234.5")
                        + ", or give --null-marker if it stands for no value";
        return new InvalidMessageException(
                null,
                Text.quote(cell) + " in the column " + Text.quote(column.name.getValue()) + " is not a number; "
                        + advice);
    }
}
