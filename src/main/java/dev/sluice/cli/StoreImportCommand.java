package dev.sluice.cli;

import dev.sluice.cli.input.ExportReader;
import dev.sluice.cli.terminal.Terminal;
import dev.sluice.client.SluiceException;
import dev.sluice.client.internal.AdminClient;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.Times;
import dev.sluice.monitor.format.Units;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "import",
        description = "Feed an export to the running agent. It can be run again, and stores nothing twice.",
        footer = {
            "%nExamples:",
            "  sluice store import backlog.jsonl",
            "  gunzip -c backlog.jsonl.gz | sluice store import --cluster old-cloud=cloud"
        })
final class StoreImportCommand extends ClientCommand {
    private static final List<String> COUNTS =
            List.of("imported", "pending", "duplicates", "skipped", "progressUnknown", "outOfOrder");
    private static final String MEDIA_TYPE = "application/x-ndjson";

    @Parameters(paramLabel = "FILE", arity = "0..1", description = "By default standard input.")
    String file = "-";

    @Option(
            names = "--cluster",
            paramLabel = "OLD=NEW",
            description = "Send to NEW what is pending for OLD, or with OLD= to nobody. May be repeated.")
    List<String> clusters = new ArrayList<>();

    @Option(
            names = "--source",
            paramLabel = "NAME",
            description = "The exporting agent's name, if the export does not state it.")
    @Nullable
    String source;

    @Option(names = "--partial", description = "The input is meant to be only a part of an export.")
    boolean partial;

    @Option(
            names = "--timeout",
            paramLabel = "DURATION",
            description = "How long to wait for an agent that is away or full (30s).")
    String timeout = "30s";

    private final Json totals = new Json();
    private boolean endsExport;

    @Override
    int run(AdminClient client) throws IOException {
        long timeoutMillis = Math.max(1, Times.parseDuration("--timeout", timeout));
        try (InputStream in = file.equals("-") ? System.in : new FileInputStream(file)) {
            // Fails at once if no agent answers, because waiting would only hide a wrong address.
            count(client.post(path(1), MEDIA_TYPE, ByteBuffer.allocate(0)));
            try {
                ExportReader reader = new ExportReader(in);
                for (ExportReader.Part part = reader.next(); part != null; part = reader.next()) {
                    send(client, part, timeoutMillis);
                    Terminal.progress(summary());
                }
            } catch (IOException | UncheckedIOException | InvalidMessageException e) {
                return fail(Terminal.describe(e));
            }
        }
        if (!partial && COUNTS.stream().allMatch(name -> totals.number(name) == 0)) {
            return fail("the input is empty, as it is after a failed export; if that is intended, add --partial");
        }
        if (!partial && !endsExport) {
            return fail("the export is cut short, since its last line is missing; if that is intended, add --partial");
        }
        Terminal.progress("");
        print(totals, summary());
        printNotes();
        return EXIT_OK;
    }

    private void printNotes() {
        if (totals.number("progressUnknown") > 0) {
            Terminal.note("This export does not say what was delivered, so all its stored messages count as pending.");
        }
        if (totals.number("outOfOrder") > 0) {
            Terminal.note(
                    Units.count(totals.number("outOfOrder"), "message")
                            + " with a key may reach a broker after newer ones. If the topic is compacted there, send the present values again.");
        }
    }

    /**
     * A refused part is sent again in halves. So a small quota is no obstacle, and all that precedes a bad line is
     * imported.
     */
    private void send(AdminClient client, ExportReader.Part part, long timeoutMillis) throws SluiceException {
        try {
            count(client.post(path(part.firstLine()), MEDIA_TYPE, part.body(), timeoutMillis));
        } catch (SluiceException.Refused refused) {
            if ((refused.status() != 400 && refused.status() != 413)
                    || part.halves().isEmpty()) {
                throw refused;
            }
            for (ExportReader.Part half : part.halves()) {
                send(client, half, timeoutMillis);
            }
        }
    }

    private String path(long firstLine) {
        return "/v1/store/import"
                + query(
                        "clusters",
                        clusters.isEmpty() ? null : String.join(",", clusters),
                        "source",
                        source,
                        "firstLine",
                        firstLine);
    }

    private void count(Json result) {
        COUNTS.forEach(name -> totals.put(name, totals.number(name) + result.number(name)));
        endsExport = result.flag("endsExport");
    }

    private int fail(String problem) {
        Terminal.progress("");
        Terminal.error(problem);
        Terminal.note(summary() + "; to import the rest, run this again on the whole export");
        printNotes();
        return EXIT_FAILURE;
    }

    private String summary() {
        return Units.count(totals.number("imported"), "message") + " imported ("
                + Units.number(totals.number("pending")) + " pending)" + unlessZero("duplicates", " already here")
                + unlessZero("skipped", " left out with their clusters");
    }

    private String unlessZero(String name, String text) {
        return totals.number(name) == 0 ? "" : ", " + Units.number(totals.number(name)) + text;
    }
}
