package dev.sluice.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.cli.input.FormatOptions;
import dev.sluice.cli.input.SendInput;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.NamedFields;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import picocli.CommandLine;

/** Reads CSV as {@code sluice send --csv} does, from its options to its messages. */
class CsvInputTest {
    private static final String CLEAN = """
            code,name,price
            007,"Käse, ""alt""\",1.50
            010,"two
            lines",
            """;
    private static final List<String> MESSAGES = List.of(
            "007 {\"code\":\"007\",\"name\":\"Käse, \\\"alt\\\"\",\"price\":1.50}",
            "010 {\"code\":\"010\",\"name\":\"two\\nlines\",\"price\":null}");

    private static final String SEMICOLONS = CLEAN.replaceAll(",(?! )", ";");
    private static final String TABS = CLEAN.replaceAll(",(?! )", "\t");
    private static final String OPTIONS = "--key-field=code --numbers=price ";

    @TempDir
    Path folder;

    static Stream<Arguments> savedForms() {
        return Stream.of(
                form("clean", CLEAN, UTF_8),
                form("a byte-order mark", "\uFEFF" + CLEAN, UTF_8),
                form("UTF-16 with its mark", "\uFEFF" + CLEAN, UTF_16LE),
                form("CRLF", CLEAN.replaceAll("(?<!two)\n", "\r\n"), UTF_8),
                form("CR", CLEAN.replaceAll("(?<!two)\n", "\r"), UTF_8),
                form("no last newline", CLEAN.strip(), UTF_8),
                form("empty rows", "\n,,\n" + CLEAN.replace("\n010", "\n\n , ,\n010") + ",,\n\n", UTF_8),
                form("empty columns", CLEAN.replaceAll("(?<!two)\n", ",,\n").replaceAll("(?m)^(?=code|0)", ","), UTF_8),
                form("spaces around names", CLEAN.replace("code,name,price", "code , name, price"), UTF_8),
                form("a line for Excel", "sep=,\n" + CLEAN, UTF_8),
                form("two files joined", CLEAN.replace("\n010", "\n\uFEFFcode,name,price\n010"), UTF_8));
    }

    private static Arguments form(String name, String text, Charset encoding) {
        return Arguments.of(Named.of(name, text.getBytes(encoding)));
    }

    @ParameterizedTest
    @MethodSource("savedForms")
    void aFileAsSpreadsheetsSaveItReadsAsACleanOne(byte[] file) throws IOException {
        assertThat(read(file, OPTIONS)).isEqualTo(MESSAGES);
    }

    static Stream<Arguments> formsThatNeedAnOption() {
        return Stream.of(
                Arguments.of(SEMICOLONS, UTF_8, "--separator ;"),
                Arguments.of(SEMICOLONS.replace("code", "\"code\""), UTF_8, "--separator ;"),
                Arguments.of("\uFEFF" + TABS, UTF_16LE, "--separator tab"),
                Arguments.of(CLEAN, Charset.forName("windows-1252"), "--encoding cp1252"),
                Arguments.of(CLEAN, Charset.forName("MacRoman"), "--encoding macroman"),
                Arguments.of(CLEAN, UTF_16LE, "--encoding UTF-16LE"),
                Arguments.of("Stock\n\n" + CLEAN, UTF_8, "--from-line 3"),
                Arguments.of("sep=;\n" + SEMICOLONS, UTF_8, "--separator ;"),
                Arguments.of(CLEAN.replaceAll(",(?! )", ", "), UTF_8, "--trim"),
                Arguments.of("Stock,,\n" + CLEAN, UTF_8, "--from-line 2"),
                Arguments.of(CLEAN.substring(CLEAN.indexOf("007")), UTF_8, "--columns code,name,price"),
                Arguments.of(CLEAN.replace("1.50", "\"1,50\""), UTF_8, "--decimal-comma"),
                Arguments.of(CLEAN.replace("lines\",", "lines\",N/A"), UTF_8, "--null-marker N/A"));
    }

    @ParameterizedTest
    @MethodSource("formsThatNeedAnOption")
    void aMissingOptionIsNamedAndThenGivesTheSameMessages(String text, Charset encoding, String option)
            throws IOException {
        byte[] file = text.getBytes(encoding);
        assertThatThrownBy(() -> read(file, OPTIONS)).hasMessageContaining(option.split(" ", -1)[0]);
        assertThat(read(file, OPTIONS + option)).isEqualTo(MESSAGES);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            a,b/1,2/3,"4/5,6    |                 | line 3 | Unclosed quoted field
            a,b/1,"2"x          |                 | line 2 | after closing quote
            a,b/1,"2/2"/3       |                 | line 4 | the row ends before the column 'b'
            a,b/1,2,3           |                 | line 2 | cell 3 holds '3'
            a/1, 2              |                 | line 2 | cell 2 holds ' 2'
            a,,b/1,2,3          |                 | line 2 | has no name for that column
            a,b,a/1,2,3         |                 | line 1 | has the name 'a' twice
            a;b, net/1;2,5      |                 | line 1 | give --separator ';'
            a,b/1,2             | --separator=;   | line 1 | give --separator ','
            a,b/1,2             | --key-field=A   | line 1 | has 'a', 'b'
            a,b/1,2             | --numbers=c     | line 1 | --numbers names the column 'c'
            a,b/,2              | --key-field=a   | line 2 | the cell for the key is empty
            a,b/1,"1,234.5"     | --numbers=b     | line 2 | separators of thousands
            a,b/1,1.234         | --numbers=b --decimal-comma | line 2 | '1.234' in the column 'b' is not a number
            a,b/1,NaN           | --numbers=b     | line 2 | is not a number
            a,b/1,2             | --from-line=9   | line 1 | the file has fewer lines
            """)
    void aFileThatCouldBeMisreadIsRefusedWithItsLineAndCause(String rows, String options, String line, String cause) {
        assertThatThrownBy(() -> read(rows.replace('/', '\n').getBytes(UTF_8), options == null ? "" : options))
                .hasMessageStartingWith(line + " of ")
                .hasMessageContaining(cause);
    }

    @Test
    void cellsKeepTheirTextAndNumbersTheirDigits() throws IOException {
        String file = "2027,n\n 1e3 ,+007\ntrue, .5\n=A1,-12345678901234567890.10\n#x,1E3\n,\u22123\n";
        assertThat(read(file.getBytes(UTF_8), "--numbers=n"))
                .containsExactly(
                        "null {\"2027\":\" 1e3 \",\"n\":7}",
                        "null {\"2027\":\"true\",\"n\":0.5}",
                        "null {\"2027\":\"=A1\",\"n\":-12345678901234567890.10}",
                        "null {\"2027\":\"#x\",\"n\":1E+3}",
                        "null {\"2027\":\"\",\"n\":-3}");
    }

    @Test
    void invalidBytesAreReportedAtTheirOwnLine() {
        byte[] file = ("name\n" + "tea\n".repeat(5_000) + "Käse\n").getBytes(ISO_8859_1);
        assertThatThrownBy(() -> read(file, "")).hasMessageStartingWith("line 5002 of ");
    }

    @Test
    void aRowIsLimitedInCellsAndLength() {
        assertThatThrownBy(() -> read(("a\n" + ",".repeat(20_000)).getBytes(UTF_8), ""))
                .hasMessageContaining("at most 16384 cells");
        assertThatThrownBy(() -> read(("a\n\"" + "x\n".repeat(9 << 20)).getBytes(UTF_8), ""))
                .hasMessageContainingAll("line 2 of", "maximum buffer size");
    }

    @ParameterizedTest
    @CsvSource({
        "--array,give only one of",
        "--separator=ab,one character",
        "--encoding=ansi,windows-1252",
        "--decimal-comma,needs --numbers"
    })
    void aWrongOptionIsRefusedBeforeAnythingIsRead(String option, String cause) {
        assertThatThrownBy(() -> format(option)).hasMessageContaining(cause);
    }

    private List<String> read(byte[] content, String options) throws IOException {
        Path file = Files.write(folder.resolve("saved.csv"), content);
        List<String> messages = new ArrayList<>();
        SendInput input = new SendInput(
                format(options), (message, source, line) -> messages.add(message.getKey() + " " + message.getText()));
        try {
            input.readFiles(List.of(file.toString()));
        } catch (InvalidMessageException e) {
            throw new IOException(input.describe(e), e);
        }
        return messages;
    }

    private static SendInput.Format format(String options) {
        return CommandLine.populateCommand(
                        new FormatOptions(), ("--csv " + options).strip().split(" ", -1))
                .toFormat(new NamedFields());
    }
}
