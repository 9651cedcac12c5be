package dev.sluice.cli.csv;

import dev.sluice.message.InvalidMessageException;
import java.nio.charset.Charset;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the user has said about a CSV file. Each component is an option of {@code sluice send}.
 *
 * @param separator null if it was not given, which means a comma
 * @param encoding the encoding of a file that has no byte-order mark
 * @param fromLine the first line that is not ignored, counted from 1
 * @param trim whether the white space around a cell is removed
 * @param columns the names of the columns, or empty if the first row has them
 * @param numbers the columns whose cells become JSON numbers
 */
public record CsvFormat(
        @Nullable Character separator,
        Charset encoding,
        int fromLine,
        boolean trim,
        List<String> columns,
        List<String> numbers,
        boolean decimalComma,
        @Nullable String keyColumn,
        @Nullable String nullMarker) {

    public static char parseSeparator(String text) {
        if (text.equals("\\t") || text.equalsIgnoreCase("tab")) {
            return '\t';
        }
        if (text.length() != 1 || "\"\r\n".contains(text)) {
            throw new InvalidMessageException(
                    "--separator", "must be tab, or one character that is no quote or line break");
        }
        return text.charAt(0);
    }

    char separatorOrComma() {
        return separator == null ? ',' : separator;
    }
}
