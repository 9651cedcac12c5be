package dev.sluice.cli.input;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.config.Settings;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Message;
import dev.sluice.message.internal.LineReader;
import dev.sluice.message.internal.MessageReader;
import dev.sluice.message.internal.TextInput;
import java.io.ByteArrayInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.regex.Pattern;

/** Reads the messages of one {@code sluice send}, from its arguments, its files or standard input. */
public final class SendInput {
    public static final String STANDARD_INPUT = "standard input";
    private static final String ARGUMENTS = "the arguments";
    private static final int MAX_ITEM_BYTES = Settings.MESSAGE_BYTES_CEILING + (8 << 20);

    /** The first line of an array that a program has exported with indentation. */
    private static final Pattern ARRAY_OPENING = Pattern.compile("\\s*+\\[\\s*+\\{?\\s*+");

    /** How the input is divided into messages. */
    public sealed interface Format {
        /** With {@code refusesArray}, input that opens like an indented JSON array is taken for a mistake. */
        record Lines(LineParser parser, boolean refusesArray) implements Format {}

        record Whole(LineParser parser) implements Format {}

        /** A format with a syntax of its own, in which a message may span lines. */
        record Structured(Opener opener) implements Format {}
    }

    interface Opener {
        MessageReader open(InputStream in) throws IOException;
    }

    public interface Sink {
        void add(Message message, String source, long line) throws IOException;
    }

    private final Format format;
    private final Sink sink;

    // Locate the first message that the sink has not taken. Volatile because the shutdown hook reads them on Ctrl-C.
    private volatile String source = ARGUMENTS;
    private volatile long line = 1;

    public SendInput(Format format, Sink sink) {
        this.format = format;
        this.sink = sink;
    }

    static TextInput text(InputStream in) {
        return TextInput.of(in, MAX_ITEM_BYTES);
    }

    public static String location(String source, long line) {
        return "line " + line + " of " + source;
    }

    /** Returns the location of the first message that the sink has not taken. */
    public String firstUnsent() {
        return location(source, line);
    }

    /** Describes an invalid message, starting with its location. */
    public String describe(InvalidMessageException invalid) {
        return location(source, invalid.line() > 0 ? invalid.line() : line) + ": "
                + (invalid.field() == null ? "" : invalid.field() + ": ") + invalid.reason();
    }

    public void readArguments(List<String> arguments) throws IOException {
        if (format instanceof Format.Lines lines) {
            for (String argument : arguments) {
                add(lines.parser.parse(ByteBuffer.wrap(argument.getBytes(UTF_8))), line);
            }
        } else {
            read(new ByteArrayInputStream(String.join("\n", arguments).getBytes(UTF_8)));
        }
    }

    /** Reads the files in turn. The name "-" stands for standard input. */
    public void readFiles(List<String> files) throws IOException {
        for (String file : files) {
            source = file.equals("-") ? STANDARD_INPUT : file;
            line = 1;
            try (InputStream in = file.equals("-") ? System.in : new FileInputStream(file)) {
                read(in);
            }
        }
    }

    private void read(InputStream in) throws IOException {
        if (format instanceof Format.Lines lines) {
            readLines(in, lines);
        } else if (format instanceof Format.Whole whole) {
            readWhole(in, whole.parser);
        } else if (format instanceof Format.Structured structured) {
            readAll(structured.opener.open(in));
        }
    }

    private void readLines(InputStream in, Format.Lines lineFormat) throws IOException {
        LineReader lines = new LineReader(text(in));
        try {
            ByteBuffer text = lines.next();
            if (text != null && lineFormat.refusesArray) {
                refuseArray(text);
            }
            for (; text != null; text = lines.next()) {
                add(lineFormat.parser.parse(text), lines.number());
            }
        } catch (InvalidMessageException e) {
            line = lines.number();
            throw e;
        }
    }

    /** The lines of an indented array are fragments of JSON, which nobody wants as messages. */
    private static void refuseArray(ByteBuffer firstLine) {
        if (ARRAY_OPENING.matcher(UTF_8.decode(firstLine.duplicate())).matches()) {
            throw new InvalidMessageException(
                    null,
                    "the input is a JSON array; add --array to send each element, --whole to send it as one message,"
                            + " or --lines to send each line");
        }
    }

    private void readAll(MessageReader reader) throws IOException {
        try {
            for (Message message = reader.next(); message != null; message = reader.next()) {
                add(message, reader.line());
            }
        } catch (InvalidMessageException e) {
            line = Math.max(1, reader.line());
            throw e;
        }
    }

    private void readWhole(InputStream in, LineParser parser) throws IOException {
        byte[] content = in.readNBytes(Settings.MESSAGE_BYTES_CEILING + 1);
        if (content.length > Settings.MESSAGE_BYTES_CEILING) {
            throw InvalidMessageException.overLimit(
                    null, "no message may have over " + Settings.MESSAGE_BYTES_CEILING + " bytes");
        }
        add(parser.parse(ByteBuffer.wrap(content)), 1);
    }

    private void add(Message message, long lineNumber) throws IOException {
        sink.add(message, source, lineNumber);
        line = lineNumber + 1;
    }
}
