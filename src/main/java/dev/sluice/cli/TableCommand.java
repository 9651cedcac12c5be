package dev.sluice.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.cli.terminal.Terminal;
import dev.sluice.client.SluiceException;
import dev.sluice.client.internal.AdminClient;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.Times;
import dev.sluice.message.internal.text.Text;
import dev.sluice.message.internal.text.Urls;
import dev.sluice.monitor.StatusJson;
import dev.sluice.monitor.TableHealth;
import dev.sluice.table.Freshness;
import dev.sluice.table.TableStatus;
import java.io.IOException;
import java.io.InputStream;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "table",
        description = "Read the latest value of each key.",
        footer = "%nExample:%n  sluice table get latest oven-1",
        subcommands = {
            TableCommand.ListAll.class,
            TableCommand.Get.class,
            TableQueryCommand.Scan.class,
            TableQueryCommand.Count.class,
            TableQueryCommand.Watch.class,
            TableCommand.Refresh.class,
            TableCommand.Rebuild.class,
            TableCommand.Drop.class
        })
final class TableCommand {
    /** A command on one table. */
    abstract static class Action extends ClientCommand {
        @Parameters(index = "0", paramLabel = "TABLE")
        String table = "";

        String path() {
            return "/v1/tables/" + Urls.escape(table);
        }

        /** Warns on standard error if a response says that the rows may be out of date. */
        void warnIfBehind(Json response) {
            Freshness freshness = StatusJson.FRESHNESS.fromJson(response);
            if (freshness.state() != Freshness.State.LIVE) {
                note(freshness);
            }
        }

        void note(Freshness freshness) {
            Terminal.note("table " + table + " is " + describe(freshness)
                    + (freshness.state() == Freshness.State.STALE ? ": " + freshness.error() : ""));
        }
    }

    private static String describe(Freshness freshness) {
        StringBuilder text = new StringBuilder(freshness.state().toString());
        if (freshness.state() == Freshness.State.OFFLINE) {
            text.append(" since ").append(Instant.ofEpochSecond(freshness.since() / 1000));
        }
        if (freshness.activity() != null) {
            text.append(freshness.activity() == Freshness.Activity.REBUILDING ? ", rebuilding" : ", catching up");
        }
        return text.toString();
    }

    @Command(
            name = "list",
            description = "Show the tables, and how fresh each is.",
            footer = "%nExample:%n  sluice table list")
    static final class ListAll extends ClientCommand {
        @Override
        int run(AdminClient client) throws IOException {
            Json tables = client.call("GET", "/v1/tables");
            if (json) {
                out.json(tables);
                return EXIT_OK;
            }
            List<List<String>> rows = new ArrayList<>(
                    List.of(List.of("TABLE", "TOPIC", "CLUSTER", "STATE", "LACKS", "UNMAPPED", "ERROR")));
            StatusJson.TABLE.mapFromJson(tables).forEach((name, table) -> rows.add(row(name, table)));
            out.table(rows);
            return EXIT_OK;
        }

        private static List<String> row(String name, TableStatus table) {
            String cluster = Objects.requireNonNullElse(table.cluster(), "(local)");
            TableStatus.Details details = table.details();
            if (details == null) {
                return List.of(name, table.topic(), cluster, TableHealth.REMOVED.toString(), "0", "0", "");
            }
            return List.of(
                    name,
                    table.topic(),
                    cluster,
                    describe(details.freshness()),
                    Long.toString(details.missedMessages()),
                    Long.toString(details.mappingFailures()),
                    Objects.requireNonNullElse(details.freshness().error(), ""));
        }
    }

    @Command(
            name = "get",
            description = "Print one key's value, or the rows of several. With --json, also the metadata.",
            footer = "%nExamples:%n  sluice table get latest oven-1%n  sluice table get latest oven-1 oven-2 --json")
    static final class Get extends Action {
        @Parameters(index = "1..*", arity = "1..*", paramLabel = "KEY")
        List<String> keys = new ArrayList<>();

        @Option(names = "--base64", description = "The keys are given in base64.")
        boolean base64;

        @Option(names = "--original", description = "For a table that decodes its messages, print their own bytes.")
        boolean original;

        @Option(names = "--raw", description = "Print no newline after a single value.")
        boolean raw;

        @Override
        int run(AdminClient client) throws IOException {
            warnIfBehind(client.call("GET", path()));
            int exitCode = EXIT_OK;
            RowPrinter printer = new RowPrinter(out, json);
            for (String key : keys) {
                String path = path() + "/keys/" + Urls.escape(bytes(key));
                try {
                    if (json || keys.size() > 1) {
                        printer.print("", client.call("GET", path + (original ? "?metadata&original" : "?metadata")));
                    } else {
                        printValue(client, path + (original ? "?original" : ""));
                    }
                } catch (SluiceException.Refused e) {
                    Terminal.error(Terminal.describe(e));
                    exitCode = EXIT_FAILURE;
                }
            }
            printer.flush();
            return exitCode;
        }

        private void printValue(AdminClient client, String path) throws IOException {
            try (InputStream response = client.stream("GET", path)) {
                out.data(response.readAllBytes());
                out.plain(raw ? "" : "\n");
            }
        }

        private byte[] bytes(String key) {
            try {
                return base64 ? Base64.getDecoder().decode(key) : key.getBytes(UTF_8);
            } catch (IllegalArgumentException e) {
                throw new InvalidMessageException(null, Text.quote(key) + " is not base64");
            }
        }
    }

    @Command(
            name = "refresh",
            description = "Wait until a mirror has all that its upstream holds now.",
            footer = "%nExample:%n  sluice table refresh prices --timeout 1m")
    static class Refresh extends Action {
        @Option(names = "--timeout", paramLabel = "DURATION", description = "Give up after this long (30s).")
        String timeout = "30s";

        @Override
        int run(AdminClient client) throws IOException {
            return await(client, "/refresh");
        }

        int await(AdminClient client, String action) throws IOException {
            String millis = Times.parseDuration("--timeout", timeout) + "ms";
            forEachLine(client, "POST", path() + action + query("timeout", millis), response -> {
                warnIfBehind(response);
                print(response, table + " is up to date");
            });
            return EXIT_OK;
        }
    }

    @Command(
            name = "rebuild",
            description =
                    "Load a mirror again, and delete the rows that its upstream no longer has. It goes on after the timeout. For a local table that an import has made stale, accept its rows.",
            footer = "%nExample:%n  sluice table rebuild prices --timeout 10m")
    static final class Rebuild extends Refresh {
        @Override
        int run(AdminClient client) throws IOException {
            return await(client, "/rebuild");
        }
    }

    @Command(
            name = "drop",
            description = "Delete, for good, the rows of a table that is not or no longer configured.",
            footer = "%nExample:%n  sluice table drop old-prices")
    static final class Drop extends Action {
        @Override
        int run(AdminClient client) throws IOException {
            print(client.call("DELETE", path()), table + " is dropped");
            return EXIT_OK;
        }
    }
}
