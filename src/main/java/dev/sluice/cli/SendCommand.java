package dev.sluice.cli;

import dev.sluice.client.MessageId;
import dev.sluice.client.internal.AdminClient;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.NamedFields;
import dev.sluice.message.internal.Times;
import java.io.IOException;
import java.io.UncheckedIOException;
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
    private static final long INTERRUPT_WAIT_MILLIS = 2_000;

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

    @Option(
            names = "--skip",
            paramLabel = "N",
            description = "Leave out the first N messages, to resume after a failure.")
    long skip;

    @Option(
            names = "--timeout",
            paramLabel = "DURATION",
            description = "How long to wait for an agent that is away or full (30s).")
    String timeout = "30s";

    @Mixin
    FieldOptions fieldOptions = new FieldOptions();

    private final boolean interactive = Terminal.isTerminal(0);
    private boolean printing = true;
    private int exitCode = EXIT_OK;
    private volatile boolean sending = true;

    @Override
    int run(AdminClient client) throws IOException {
        NamedFields fields = fieldOptions.toFields();
        LineParser parser = new LineParser(fields, keySeparator, keyField, nullMarker);
        checkUsage();
        long timeoutMillis = Math.max(1, Times.parseDuration("--timeout", timeout));
        SendTracker tracker = new SendTracker(
                client.newProducer()
                        .topic(topic)
                        .sendTimeout(timeoutMillis, TimeUnit.MILLISECONDS)
                        .blockTimeout(Long.MAX_VALUE, TimeUnit.MILLISECONDS),
                skip,
                this::printStored);
        SendInput input = new SendInput(format(), fields, parser, (message, source, line) -> {
            tracker.add(message, source, line);
            if (interactive && source.equals(SendInput.STANDARD_INPUT)) {
                tracker.awaitAll(Long.MAX_VALUE);
                out.flush();
            }
        });
        // Fails at once if no agent answers, because waiting would only hide a wrong address.
        client.call("GET", "/v1/topics/" + topic);
        reportOnInterrupt(input, tracker);
        return send(input, tracker);
    }

    private int send(SendInput input, SendTracker tracker) {
        try {
            if (arguments.isEmpty()) {
                input.readFiles(files.isEmpty() ? List.of("-") : files);
            } else {
                input.readArguments(arguments);
            }
            tracker.awaitAll(Long.MAX_VALUE);
            tracker.reportSuccess();
            return exitCode;
        } catch (InvalidMessageException e) {
            tracker.reportFailure(input.describe(e), input.firstUnsent(), Long.MAX_VALUE);
        } catch (IOException | UncheckedIOException e) {
            tracker.reportFailure(Terminal.describe(e), input.firstUnsent(), INTERRUPT_WAIT_MILLIS);
        } finally {
            sending = false;
        }
        return EXIT_FAILURE;
    }

    /** Makes Ctrl-C report how many messages were stored, and where to resume. */
    private void reportOnInterrupt(SendInput input, SendTracker tracker) {
        Thread mainThread = Thread.currentThread();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            if (sending) {
                mainThread.interrupt();
                tracker.reportFailure("interrupted", input.firstUnsent(), INTERRUPT_WAIT_MILLIS);
            }
        }));
    }

    private SendInput.Format format() {
        if (whole) {
            return SendInput.Format.WHOLE;
        }
        return objects ? SendInput.Format.OBJECTS : SendInput.Format.LINES;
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

    /** Prints the id of a stored message. Sending continues even if the output can no longer be written. */
    private void printStored(MessageId id) {
        String delayedId = id.delayedId();
        try {
            if (printing && json) {
                out.json(new Json()
                        .put("position", delayedId == null ? id.position() : null)
                        .put("delayedId", delayedId)
                        .put("time", id.time()));
            } else if (printing && delayedId != null) {
                out.text(delayedId);
            }
        } catch (Terminal.BrokenPipeException e) {
            printing = false;
        } catch (UncheckedIOException e) {
            Terminal.error("cannot print the receipts: " + e.getMessage());
            printing = false;
            exitCode = EXIT_FAILURE;
        }
    }
}
