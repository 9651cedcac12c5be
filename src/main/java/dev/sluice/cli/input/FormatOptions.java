package dev.sluice.cli.input;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.cli.csv.CsvFormat;
import dev.sluice.cli.csv.CsvMessageReader;
import dev.sluice.cli.csv.Encodings;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.JsonArrayReader;
import dev.sluice.message.internal.JsonMessageReader;
import dev.sluice.message.internal.KeyField;
import dev.sluice.message.internal.NamedFields;
import dev.sluice.message.internal.TextValues;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of {@code sluice send} that say how the input is divided into messages, and where their keys are. */
public final class FormatOptions {
    @Option(names = "--lines", description = "Each line is a message, as by default, even if the first one is \"[\".")
    boolean lines;

    @Option(names = "--whole", description = "Each file is one message, byte for byte.")
    public boolean whole;

    @Option(names = "--array", description = "The input is a JSON array, and each element is a message.")
    boolean array;

    @Option(names = "--objects", description = "The input is message objects, as for HTTP.")
    public boolean objects;

    @Option(names = "--csv", description = "The input is CSV with a header, and each row becomes a JSON object.")
    boolean csv;

    @Option(names = "--key-separator", paramLabel = "TEXT", description = "A line is a key, this text and a value.")
    @Nullable
    String keySeparator;

    @Option(
            names = "--key-field",
            paramLabel = "FIELD",
            description = "Take the key from this JSON field, /nested/field or CSV column.")
    @Nullable
    String keyField;

    @Option(
            names = "--null-marker",
            paramLabel = "TEXT",
            description = "A key, value or cell that is this text is null.")
    @Nullable
    String nullMarker;

    @Option(
            names = "--separator",
            paramLabel = "CHAR",
            description = "CSV: what separates the cells, such as ';' or tab (a comma).")
    @Nullable
    String separator;

    @Option(names = "--encoding", paramLabel = "NAME", description = "CSV: the encoding, such as windows-1252 (UTF-8).")
    @Nullable
    String encoding;

    @Option(
            names = "--numbers",
            paramLabel = "A,B",
            description = "CSV: the columns that hold numbers. All others stay text.")
    List<String> numbers = new ArrayList<>();

    @Option(names = "--decimal-comma", description = "CSV: those numbers are written as 1,5.")
    boolean decimalComma;

    @Option(names = "--trim", description = "CSV: remove the white space around cells, except inside quotes.")
    boolean trim;

    @Option(
            names = "--columns",
            paramLabel = "A,B",
            description = "CSV: the names of the columns, if there is no header.")
    List<String> columns = new ArrayList<>();

    @Option(
            names = "--from-line",
            paramLabel = "N",
            description = "CSV: the line on which the table starts, below any title (1).")
    @Nullable
    Integer fromLine;

    public SendInput.Format toFormat(NamedFields fields) {
        checkUsage(fields);
        if (csv) {
            CsvFormat format = csvFormat();
            return new SendInput.Format.Structured(in -> new CsvMessageReader(in, format, fields));
        }
        if (array) {
            KeyField key = keyField == null ? null : new KeyField(keyField);
            return new SendInput.Format.Structured(in -> new JsonArrayReader(SendInput.text(in), fields, key));
        }
        if (objects) {
            return new SendInput.Format.Structured(in -> new JsonMessageReader(SendInput.text(in), fields));
        }
        LineParser parser = new LineParser(fields, keySeparator, keyField, nullMarker);
        return whole ? new SendInput.Format.Whole(parser) : new SendInput.Format.Lines(parser, !lines);
    }

    private CsvFormat csvFormat() {
        return new CsvFormat(
                separator == null ? null : CsvFormat.parseSeparator(separator),
                encoding == null ? UTF_8 : Encodings.named(encoding),
                fromLine == null ? 1 : fromLine,
                trim,
                names(columns),
                names(numbers),
                decimalComma,
                keyField,
                nullMarker);
    }

    private static List<String> names(List<String> lists) {
        return lists.stream()
                .flatMap(list -> TextValues.parseList(list).stream())
                .toList();
    }

    private void checkUsage(NamedFields fields) {
        if (countTrue(lines, whole, array, objects, csv) > 1) {
            throw new InvalidMessageException(null, "give only one of --lines, --whole, --array, --objects and --csv");
        }
        if (countTrue(fields.has("key"), keySeparator != null, keyField != null) > 1) {
            throw new InvalidMessageException(null, "give only one of --key, --key-separator and --key-field");
        }
        refuseIf(
                keySeparator != null && (array || objects || csv),
                "--key-separator",
                "goes with none of --array, --objects and --csv");
        refuseIf(
                keyField != null && objects, "--key-field", "does not go with --objects, which have a field named key");
        refuseIf(nullMarker != null && (array || objects), "--null-marker", "goes with neither --array nor --objects");
        refuseIf(separator != null && !csv, "--separator", "needs --csv");
        refuseIf(encoding != null && !csv, "--encoding", "needs --csv");
        refuseIf(trim && !csv, "--trim", "needs --csv");
        refuseIf(!numbers.isEmpty() && !csv, "--numbers", "needs --csv");
        refuseIf(!columns.isEmpty() && !csv, "--columns", "needs --csv");
        refuseIf(fromLine != null && !csv, "--from-line", "needs --csv");
        refuseIf(fromLine != null && fromLine < 1, "--from-line", "must be at least 1");
        refuseIf(decimalComma && numbers.isEmpty(), "--decimal-comma", "needs --numbers");
    }

    private static long countTrue(Boolean... conditions) {
        return Stream.of(conditions).filter(Boolean::booleanValue).count();
    }

    private static void refuseIf(boolean wrong, String option, String reason) {
        if (wrong) {
            throw new InvalidMessageException(option, reason);
        }
    }
}
