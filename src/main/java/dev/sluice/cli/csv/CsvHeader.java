package dev.sluice.cli.csv;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.text.Text;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The names of a file's columns. Most wrong guesses about a file's format show here, and are explained here. */
final class CsvHeader {
    private static final List<Character> COMMON_SEPARATORS = List.of(',', ';', '\t', '|');

    /** A column without a name has an empty one. Spreadsheets save such columns around a table. */
    private final List<String> names;

    private final char[][] cells;
    private final boolean spaceAfterSeparators;
    private final String origin;
    private final String advice;

    private CsvHeader(List<String> cells, String origin, String advice) {
        this.names = cells.stream().map(String::strip).toList();
        this.cells = cells.stream().map(String::toCharArray).toArray(char[][]::new);
        this.spaceAfterSeparators = cells.size() > 1 && cells.stream().skip(1).allMatch(cell -> cell.startsWith(" "));
        this.origin = origin;
        this.advice = advice;
        Set<String> seen = new HashSet<>();
        for (String name : names) {
            if (!name.isEmpty() && !seen.add(name)) {
                throw error(origin + " has the name " + Text.quote(name) + " twice");
            }
        }
    }

    static CsvHeader given(List<String> names) {
        return new CsvHeader(names, "--columns", "");
    }

    static CsvHeader read(CsvRow row, CsvFormat format) {
        if (row.contains('\0')) {
            throw new InvalidMessageException(
                    null, "the header has zero bytes; if the file is CSV at all, give --encoding UTF-16LE or UTF-16BE");
        }
        List<String> cells = IntStream.range(0, row.size()).mapToObj(row::text).toList();
        refuseOtherSeparator(cells, format);
        return new CsvHeader(
                cells,
                "the header on line " + row.line(),
                "; if the header is further down, give --from-line, and to name the columns yourself, give --columns");
    }

    /** Refuses a header that another separator would split into at least as many columns. */
    private static void refuseOtherSeparator(List<String> cells, CsvFormat format) {
        if (format.separator() != null && cells.size() > 1) {
            return;
        }
        String text = String.join("", cells);
        for (char other : COMMON_SEPARATORS) {
            long count = text.chars().filter(c -> c == other).count();
            if (other != format.separatorOrComma() && count >= Math.max(1, cells.size() - 1)) {
                String shown = other == '\t' ? "tab" : "'" + other + "'";
                throw new InvalidMessageException(
                        null,
                        "the cells seem to be separated by " + shown + "; give --separator " + shown
                                + (cells.size() > 1 ? ", or --separator , if the commas are right" : ""));
            }
        }
    }

    List<String> names() {
        return names;
    }

    /** Returns the index of the column that an option names. */
    int indexOf(String name, String option) {
        int index = name.isEmpty() ? -1 : names.indexOf(name);
        if (index < 0) {
            throw error(option + " names the column " + Text.quote(name) + ", but " + origin + " has "
                    + names.stream()
                            .filter(other -> !other.isEmpty())
                            .limit(50)
                            .map(Text::quote)
                            .collect(Collectors.joining(", ")));
        }
        return index;
    }

    /** Returns whether the row repeats the header, as it does where several files have been joined into one. */
    boolean isRepeatedBy(CsvRow row) {
        if (cells.length < 2 || row.size() != cells.length) {
            return false;
        }
        for (int i = cells.length - 1; i > 0; i--) {
            if (!row.hasText(i, cells[i])) {
                return false;
            }
        }
        return row.text(0).replace("\uFEFF", "").equals(new String(cells[0]));
    }

    /** Refuses a row that lacks a cell for a named column or has text in any other, or whose spaces are only layout. */
    void check(CsvRow row) {
        for (int i = 0; i < Math.max(row.size(), names.size()); i++) {
            boolean named = i < names.size() && !names.get(i).isEmpty();
            if (spaceAfterSeparators && i > 0 && i < row.size() && row.startsWithSpace(i)) {
                throw new InvalidMessageException(
                        null, "the spaces after the separators would become part of the cells; give --trim");
            }
            if (named && i >= row.size()) {
                throw new InvalidMessageException(
                        null, "the row ends before the column " + Text.quote(names.get(i)) + " of " + origin);
            }
            if (!named && i < row.size() && !row.isBlank(i)) {
                throw error("cell " + (i + 1) + " holds " + Text.quote(row.text(i)) + ", but " + origin
                        + " has no name for that column");
            }
        }
    }

    private InvalidMessageException error(String problem) {
        return new InvalidMessageException(null, problem + advice);
    }
}
