package dev.sluice.cli.csv;

import de.siegmar.fastcsv.reader.CsvParseException;
import de.siegmar.fastcsv.reader.CsvReader;
import de.siegmar.fastcsv.reader.FieldMismatchStrategy;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Message;
import dev.sluice.message.internal.MessageReader;
import dev.sluice.message.internal.NamedFields;
import dev.sluice.message.internal.text.Text;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Iterator;
import org.jspecify.annotations.Nullable;

/** Reads each row of a CSV file as a message. Rows whose cells are all blank are skipped. */
public final class CsvMessageReader implements MessageReader {
    private record Table(CsvHeader header, RowConverter converter) {}

    private final CsvFormat format;
    private final NamedFields fields;
    private final CsvRow row;
    private final CsvReader<CsvRow> parser;
    private final Iterator<CsvRow> rows;
    private @Nullable Table table;

    public CsvMessageReader(InputStream in, CsvFormat format, NamedFields fields) throws IOException {
        this.format = format;
        this.fields = fields;
        this.row = new CsvRow(format.trim());
        this.parser = CsvReader.builder()
                .trimWhitespacesAroundQuotes(format.trim())
                .fieldSeparator(format.separatorOrComma())
                // By default, a quote that is never closed would make one cell of the rest of the file.
                .allowUnclosedQuote(false)
                // The header checks the number of cells, because it knows which of them matter.
                .extraFieldStrategy(FieldMismatchStrategy.IGNORE)
                .missingFieldStrategy(FieldMismatchStrategy.IGNORE)
                .maxBufferSize(CsvRow.MAX_CHARS)
                .build(row, Encodings.decode(in, format.encoding()));
        this.rows = parser.iterator();
    }

    @Override
    public long line() {
        return row.line();
    }

    @Override
    public @Nullable Message next() {
        try {
            if (table == null) {
                table = readHeader();
            }
            while (table != null && nextRow()) {
                if (!table.header.isRepeatedBy(row)) {
                    table.header.check(row);
                    return table.converter.toMessage(row);
                }
            }
            return null;
        } catch (CsvParseException e) {
            throw explain(e);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns null if the file has no rows at all. */
    private @Nullable Table readHeader() throws IOException {
        parser.skipLines(format.fromLine() - 1);
        boolean given = !format.columns().isEmpty();
        if (!given && !moveToHeader()) {
            return null;
        }
        CsvHeader header = given ? CsvHeader.given(format.columns()) : CsvHeader.read(row, format);
        return new Table(header, new RowConverter(header, format, fields));
    }

    /** Programs that export for Excel put a line such as "sep=;" above the header. */
    private boolean moveToHeader() {
        return nextRow() && (!row.text(0).matches("sep=.?") || nextRow());
    }

    private boolean nextRow() {
        while (rows.hasNext()) {
            if (!rows.next().isBlank()) {
                refuseInvalidBytes();
                return true;
            }
        }
        return false;
    }

    private void refuseInvalidBytes() {
        if (row.contains(Encodings.INVALID)) {
            throw new InvalidMessageException(
                    null,
                    "the text is not " + format.encoding()
                            + "; save it as CSV in UTF-8, or give its --encoding, which for"
                            + " Excel in Western Europe and the Americas is windows-1252");
        }
    }

    /** The parser wraps each error in one that only names the line. */
    private InvalidMessageException explain(CsvParseException wrapper) {
        Throwable cause = wrapper.getCause();
        if (cause instanceof InvalidMessageException invalid) {
            return invalid;
        }
        if (cause instanceof EOFException) {
            return new InvalidMessageException("--from-line", "the file has fewer lines");
        }
        String problem = String.valueOf((cause == null ? wrapper : cause).getMessage());
        return new InvalidMessageException(
                null,
                "not CSV: " + Text.printable(problem.strip())
                        + (table == null ? "; if another character separates the cells, give --separator" : ""));
    }
}
