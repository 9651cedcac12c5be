package dev.sluice.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.Json;
import dev.sluice.message.Text;
import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Standard output for data, and standard error for the rest. Data is exact, except that a terminal gets it escaped. */
final class Terminal implements AutoCloseable {
    /** The program that read the output has ended, as head does. */
    static final class ReaderGone extends RuntimeException {
        private static final long serialVersionUID = 1;
    }

    /** A colour, which shows only on a terminal. */
    enum Tone {
        PLAIN(39),
        GOOD(32),
        DOUBTFUL(33),
        BAD(31);

        private final int code;

        Tone(int code) {
            this.code = code;
        }
    }

    private static final Pattern FIGURE = Pattern.compile("[\\d,.]+( .iB)?|(\\d+[dhms])+|-");

    private final OutputStream out = new BufferedOutputStream(new FileOutputStream(FileDescriptor.out), 1 << 16);
    private final boolean onScreen = isScreen(1);
    private final boolean steerable = onScreen && !"dumb".equals(System.getenv("TERM"));
    private final boolean coloured =
            steerable && System.getenv().getOrDefault("NO_COLOR", "").isEmpty();

    static boolean isScreen(int descriptor) {
        try {
            return Files.readSymbolicLink(Path.of("/proc/self/fd/" + descriptor))
                    .toString()
                    .matches("/dev/(pts/|tty|console).*");
        } catch (IOException e) {
            return false;
        }
    }

    static void error(String message) {
        note("sluice: " + message);
    }

    static void note(String message) {
        errors().println(Text.printable(message));
    }

    /** Shows a line that the next one replaces, and only on a terminal. An empty one clears it. */
    static void progress(String message) {
        if (isScreen(2)) {
            errors().print("\r" + Text.printable(message) + "\033[K");
        }
    }

    private static PrintStream errors() {
        return new PrintStream(new FileOutputStream(FileDescriptor.err), true, UTF_8);
    }

    static String describe(Throwable error) {
        if (error instanceof NoSuchFileException || error instanceof AccessDeniedException) {
            return error.getMessage()
                    + (error instanceof NoSuchFileException ? ": no such file" : ": permission denied");
        }
        return String.valueOf(error.getMessage());
    }

    static String count(long number, String noun) {
        return Amounts.number(number) + " " + noun + (number == 1 ? "" : "s");
    }

    /** Users' bytes, with no newline. A null is shown as the word. */
    void data(byte @Nullable [] bytes) {
        byte[] shown = bytes == null ? "null".getBytes(UTF_8) : bytes;
        write(onScreen ? Text.printable(new String(shown, UTF_8)).getBytes(UTF_8) : shown);
    }

    /** The program's own text, with no newline. */
    void plain(String text) {
        write(text.getBytes(UTF_8));
    }

    void text(String line) {
        plain(Text.printable(line) + "\n");
    }

    void text(String line, Tone tone) {
        if (coloured && tone != Tone.PLAIN) {
            plain("\033[" + tone.code + "m" + Text.printable(line) + "\033[0m\n");
        } else {
            text(line);
        }
    }

    /** Clears a terminal. Anything else gets an empty line. */
    void newPage() {
        plain(steerable ? "\033[H\033[J" : "\n");
    }

    void json(Json object) {
        write(onScreen ? (Text.printable(object.toString()) + "\n").getBytes(UTF_8) : object.toLine());
    }

    /** Aligned columns, of which those with numbers only are flush right. The first row holds the headings. */
    void table(List<List<String>> rows) {
        table(rows, row -> Tone.PLAIN);
    }

    void table(List<List<String>> rows, Function<List<String>, Tone> toneOfRow) {
        List<String> formats = IntStream.range(0, rows.get(0).size())
                .mapToObj(column -> {
                    int width = rows.stream()
                            .mapToInt(row -> row.get(column).length())
                            .max()
                            .orElse(1);
                    boolean numbers = rows.stream()
                            .skip(1)
                            .allMatch(row -> FIGURE.matcher(row.get(column)).matches());
                    return "%" + (numbers ? "" : "-") + Math.max(1, width) + "s";
                })
                .toList();
        for (List<String> row : rows) {
            text(
                    IntStream.range(0, row.size())
                            .mapToObj(column -> String.format(formats.get(column), row.get(column)))
                            .collect(Collectors.joining("  "))
                            .stripTrailing(),
                    toneOfRow.apply(row));
        }
    }

    void flush() {
        try {
            out.flush();
        } catch (IOException e) {
            throw translate(e);
        }
    }

    /** Flushes. A reader that is gone by now changes nothing about how the command went. */
    @Override
    public void close() {
        try {
            flush();
        } catch (ReaderGone expected) {
            // It has read all that it wanted.
        }
    }

    private void write(byte[] bytes) {
        try {
            out.write(bytes);
        } catch (IOException e) {
            throw translate(e);
        }
    }

    private static RuntimeException translate(IOException error) {
        return "Broken pipe".equals(error.getMessage()) ? new ReaderGone() : new UncheckedIOException(error);
    }
}
