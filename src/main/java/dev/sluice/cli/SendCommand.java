package dev.sluice.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.client.MessageId;
import dev.sluice.client.SluiceClient;
import dev.sluice.client.SluiceException;
import dev.sluice.config.Settings;
import dev.sluice.message.Input;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Json;
import dev.sluice.message.Lines;
import dev.sluice.message.Message;
import dev.sluice.message.MessageObjects;
import dev.sluice.message.NamedFields;
import dev.sluice.message.Times;
import java.io.ByteArrayInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "send",
        description = "Send messages: the arguments, or else each line of the files or of standard input.",
        footer = {
            "%nExamples:",
            "  sluice send readings --key oven-1 230",
            "  sluice send readings --file day.jsonl --key-field device",
            "  tail -F app.log | sluice send logs",
            "  sluice send photos --file cam.jpg --whole --deliver-after 2h"
        })
final class SendCommand extends ClientCommand {
    private static final String ARGUMENTS = "the arguments";
    private static final String STANDARD_INPUT = "standard input";
    private static final int MAX_ITEM_BYTES = Settings.MESSAGE_BYTES_CEILING + (8 << 20);

    @Parameters(index = "0", paramLabel = "TOPIC")
    String topic = "";

    @Parameters(index = "1..*", paramLabel = "MESSAGE")
    List<String> arguments = new ArrayList<>();

    @Option(
            names = {"-f", "--file"},
            paramLabel = "FILE",
            description = "Read this file; - is standard input. May be repeated.")
    List<String> files = new ArrayList<>();

    @Option(names = "--whole", description = "Each file is one message, byte for byte.")
    boolean whole;

    @Option(names = "--objects", description = "The input is message objects, as for HTTP.")
    boolean objects;

    @Option(names = "--key-separator", paramLabel = "TEXT", description = "A line is a key, this text and a value.")
    @Nullable
    String keySeparator;

    @Option(
            names = "--key-field",
            paramLabel = "FIELD",
            description = "Take the key from this JSON field, or /nested/field.")
    @Nullable
    String keyField;

    @Option(names = "--null-marker", paramLabel = "TEXT", description = "A key or value that is this text is null.")
    @Nullable
    String nullMarker;

    @Option(names = "--from-line", paramLabel = "N", description = "Skip the first file's lines before this one.")
    long fromLine = 1;

    @Option(
            names = "--timeout",
            paramLabel = "DURATION",
            description = "How long to wait for an agent that is away or full (30s).")
    String timeout = "30s";

    @Mixin
    FieldOptions fieldOptions = new FieldOptions();

    private final boolean typed = Terminal.isScreen(0);
    private String source = ARGUMENTS;
    private long line;

    @Override
    int run(SluiceClient client) throws IOException {
        NamedFields fields = fieldOptions.toFields();
        LineFormat format = new LineFormat(fields, keySeparator, keyField, nullMarker);
        checkUsage();
        long timeoutMillis = Math.max(1, Times.duration("--timeout", timeout));
        Upload upload = new Upload(
                client.newProducer()
                        .topic(topic)
                        .sendTimeout(timeoutMillis, TimeUnit.MILLISECONDS)
                        .blockTimeout(Long.MAX_VALUE, TimeUnit.MILLISECONDS),
                this::stored);
        // With no agent there at all, waiting would only hide a wrong address.
        client.http().call("GET", "/v1/topics/" + topic);

        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            if (upload.stop()) {
                fail(upload, "interrupted", null);
            }
        }));
        try {
            sendAll(upload, fields, format);
            upload.finish();
            Terminal.note(Terminal.count(upload.stored(), "message") + " stored");
            return DONE;
        } catch (InvalidMessageException e) {
            long at = e.line() > 0 ? e.line() : line;
            return fail(
                    upload, source + ", " + e.atLine(at).getMessage(), new Upload.Line(source, objects ? line : at));
        } catch (IOException | UncheckedIOException e) {
            return fail(upload, Terminal.describe(e), null);
        } finally {
            upload.stop();
        }
    }

    private void checkUsage() throws IOException {
        if (!arguments.isEmpty() && (!files.isEmpty() || whole)) {
            throw new InvalidMessageException(null, "give messages as arguments or with --file, not both");
        }
        if (objects && (whole || keySeparator != null || keyField != null || nullMarker != null)) {
            throw new InvalidMessageException(
                    "--objects", "goes with none of --whole, --key-separator, --key-field and --null-marker");
        }
        if (fieldOptions.sequenceId != null && fieldOptions.producer == null && !objects) {
            throw new InvalidMessageException("--sequence-id", "needs --producer");
        }
        for (String file : files) {
            if (!file.equals("-") && (!Files.isReadable(Path.of(file)) || Files.isDirectory(Path.of(file)))) {
                throw new IOException(file + " is not a file that can be read; nothing was sent");
            }
        }
    }

    private void sendAll(Upload upload, NamedFields fields, LineFormat format) throws IOException {
        if (objects && !arguments.isEmpty()) {
            send(new ByteArrayInputStream(String.join("\n", arguments).getBytes(UTF_8)), upload, fields, format);
            return;
        }
        for (String argument : arguments) {
            if (++line >= fromLine) {
                upload.add(format.message(ByteBuffer.wrap(argument.getBytes(UTF_8))), source, line);
            }
        }
        for (String file : files.isEmpty() && arguments.isEmpty() ? List.of("-") : files) {
            source = file.equals("-") ? STANDARD_INPUT : file;
            line = 1;
            try (InputStream in = file.equals("-") ? System.in : new FileInputStream(file)) {
                send(in, upload, fields, format);
            }
            fromLine = 1;
        }
    }

    private void send(InputStream in, Upload upload, NamedFields fields, LineFormat format) throws IOException {
        if (whole) {
            byte[] content = in.readNBytes(Settings.MESSAGE_BYTES_CEILING + 1);
            if (content.length > Settings.MESSAGE_BYTES_CEILING) {
                throw InvalidMessageException.overLimit(
                        null, "no message may have over " + Settings.MESSAGE_BYTES_CEILING + " bytes");
            }
            upload.add(format.message(ByteBuffer.wrap(content)), source, 1);
        } else if (objects) {
            MessageObjects reader = new MessageObjects(Input.of(in, MAX_ITEM_BYTES), fields);
            try {
                for (Message message = reader.next(); message != null; message = reader.next()) {
                    if (reader.line() >= fromLine) {
                        add(upload, message, reader.line());
                    }
                }
            } finally {
                line = reader.line();
            }
        } else {
            Lines lines = new Lines(Input.of(in, MAX_ITEM_BYTES));
            try {
                for (ByteBuffer text = lines.next(); text != null; text = lines.next()) {
                    if (lines.number() >= fromLine) {
                        add(upload, format.message(text), lines.number());
                    }
                }
            } finally {
                line = lines.number();
            }
        }
    }

    private void add(Upload upload, Message message, long number) throws SluiceException {
        upload.add(message, source, number);
        if (typed && source.equals(STANDARD_INPUT)) {
            upload.finish();
            out.flush();
        }
    }

    private void stored(MessageId id) {
        String delayedId = id.delayedId();
        if (json) {
            out.json(new Json()
                    .put("position", delayedId == null ? id.position() : null)
                    .put("delayedId", delayedId)
                    .put("time", id.time()));
        } else if (delayedId != null) {
            out.text(delayedId);
        }
    }

    /** Settles what was sent, and says where things stand. An earlier message's failure is the one that counts. */
    private int fail(Upload upload, String problem, Upload.@Nullable Line badLine) {
        String cause = problem;
        String doubt = "";
        Upload.Line resume;
        try {
            upload.finish();
            resume = badLine != null ? badLine : upload.resumeAt();
        } catch (SluiceException e) {
            resume = upload.resumeAt();
            cause = resume.source() + ", line " + resume.number() + ": " + e.getMessage();
            doubt = e instanceof SluiceException.Unreachable ? " (the last request may have been stored too)" : "";
        }
        Terminal.error(cause);
        Terminal.note(Terminal.count(upload.stored(), "message") + " stored" + doubt + "; resume with --from-line "
                + Math.max(1, resume.number()) + (resume.source().isEmpty() ? "" : " of " + resume.source()));
        return FAILED;
    }
}
