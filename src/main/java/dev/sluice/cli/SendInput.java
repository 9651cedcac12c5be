package dev.sluice.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.config.Settings;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Message;
import dev.sluice.message.internal.JsonMessageReader;
import dev.sluice.message.internal.LineReader;
import dev.sluice.message.internal.NamedFields;
import dev.sluice.message.internal.TextInput;
import java.io.ByteArrayInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.List;

/** Reads the messages of one {@code sluice send}, from its arguments, its files or standard input. */
final class SendInput {
    static final String STANDARD_INPUT = "standard input";

    private static final String ARGUMENTS = "the arguments";
    private static final int MAX_ITEM_BYTES = Settings.MESSAGE_BYTES_CEILING + (8 << 20);

    /** How the input is divided into messages. */
    enum Format {
        LINES,
        OBJECTS,
        WHOLE
    }

    interface Sink {
        void add(Message message, String source, long line) throws IOException;
    }

    private final Format format;
    private final NamedFields fields;
    private final LineParser parser;
    private final Sink sink;

    // Locate the first message that the sink has not taken. Volatile because the shutdown hook reads them on Ctrl-C.
    private volatile String source = ARGUMENTS;
    private volatile long line = 1;

    SendInput(Format format, NamedFields fields, LineParser parser, Sink sink) {
        this.format = format;
        this.fields = fields;
        this.parser = parser;
        this.sink = sink;
    }

    /** Returns the location of the first message that the sink has not taken. */
    String firstUnsent() {
        return SendTracker.location(source, line);
    }

    /** Describes an invalid message, starting with its location. */
    String describe(InvalidMessageException invalid) {
        return SendTracker.location(source, invalid.line() > 0 ? invalid.line() : line) + ": "
                + (invalid.field() == null ? "" : invalid.field() + ": ") + invalid.reason();
    }

    void readArguments(List<String> arguments) throws IOException {
        if (format == Format.OBJECTS) {
            readObjects(new ByteArrayInputStream(String.join("\n", arguments).getBytes(UTF_8)));
            return;
        }
        for (String argument : arguments) {
            add(parser.parse(ByteBuffer.wrap(argument.getBytes(UTF_8))), line);
        }
    }

    /** Reads the files in turn. The name "-" stands for standard input. */
    void readFiles(List<String> files) throws IOException {
        for (String file : files) {
            source = file.equals("-") ? STANDARD_INPUT : file;
            line = 1;
            try (InputStream in = file.equals("-") ? System.in : new FileInputStream(file)) {
                switch (format) {
                    case LINES -> readLines(in);
                    case OBJECTS -> readObjects(in);
                    case WHOLE -> readWhole(in);
                }
            }
        }
    }

    private void readLines(InputStream in) throws IOException {
        LineReader lines = new LineReader(TextInput.of(in, MAX_ITEM_BYTES));
        try {
            for (ByteBuffer text = lines.next(); text != null; text = lines.next()) {
                add(parser.parse(text), lines.number());
            }
        } catch (InvalidMessageException e) {
            line = lines.number();
            throw e;
        }
    }

    private void readObjects(InputStream in) throws IOException {
        JsonMessageReader reader = new JsonMessageReader(TextInput.of(in, MAX_ITEM_BYTES), fields);
        try {
            for (Message message = reader.next(); message != null; message = reader.next()) {
                add(message, reader.line());
            }
        } catch (InvalidMessageException e) {
            line = Math.max(1, reader.line());
            throw e;
        }
    }

    private void readWhole(InputStream in) throws IOException {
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
