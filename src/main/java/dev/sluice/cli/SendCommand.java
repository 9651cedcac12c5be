package dev.sluice.cli;

import dev.sluice.cli.input.FieldOptions;
import dev.sluice.cli.input.FormatOptions;
import dev.sluice.cli.input.SendInput;
import dev.sluice.cli.terminal.Terminal;
import dev.sluice.client.MessageId;
import dev.sluice.client.internal.AdminClient;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.Times;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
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
            "  sluice send readings --file export.json --array --key-field device",
            "  sluice send stock --file stock.csv --csv --key-field barcode --numbers price,count",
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

    @Mixin
    FormatOptions formatOptions = new FormatOptions();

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
        SendInput.Format format = formatOptions.toFormat(fieldOptions.toFields());
        checkUsage();
        long timeoutMillis = Math.max(1, Times.parseDuration("--timeout", timeout));
        SendTracker tracker = new SendTracker(
                client.newProducer()
                        .topic(topic)
                        .sendTimeout(timeoutMillis, TimeUnit.MILLISECONDS)
                        .blockTimeout(Long.MAX_VALUE, TimeUnit.MILLISECONDS),
                skip,
                this::printStored);
        SendInput input = new SendInput(format, (message, source, line) -> {
            tracker.add(message, source, line);
            if (interactive && source.equals(SendInput.STANDARD_INPUT)) {
                tracker.awaitAll(Long.MAX_VALUE);
                out.flush();
            }
        });
        // Fails at once if no agent answers, because waiting would only hide a wrong address. Every client may ask
        // this.
        client.call("GET", "/v1/tables");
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

    private void checkUsage() throws IOException {
        if (!arguments.isEmpty() && (!files.isEmpty() || formatOptions.whole)) {
            throw new InvalidMessageException(null, "give messages as arguments or with --file, not both");
        }

        if (fieldOptions.sequenceId != null && fieldOptions.producer == null && !formatOptions.objects) {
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
