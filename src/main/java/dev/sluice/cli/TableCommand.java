package dev.sluice.cli;

import dev.sluice.client.AgentHttp;
import dev.sluice.client.SluiceClient;
import dev.sluice.message.Json;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "table",
        description = "Read the latest value of each key.",
        subcommands = {TableCommand.Get.class, TableCommand.Scan.class})
final class TableCommand {
    @Command(
            name = "get",
            description = "Print one key's value.",
            footer = "%nExample:%n  sluice table get latest oven-1")
    static final class Get extends ClientCommand {
        @Parameters(index = "0", paramLabel = "TABLE")
        String table = "";

        @Parameters(index = "1", paramLabel = "KEY")
        String key = "";

        @Option(names = "--raw", description = "Print no newline after the value.")
        boolean raw;

        @Override
        int run(SluiceClient client) throws IOException {
            try (InputStream answer = client.http().stream("GET", keys(table) + "/" + AgentHttp.escape(key))) {
                byte[] value = answer.readAllBytes();
                if (json) {
                    out.json(new Json()
                            .putBytes("key", key.getBytes(StandardCharsets.UTF_8))
                            .putBytes("value", value));
                } else {
                    out.data(value);
                    out.plain(raw ? "" : "\n");
                }
            }
            return DONE;
        }
    }

    @Command(
            name = "scan",
            description = "Print rows in key order: a key, a tab and the value.",
            footer = "%nExample:%n  sluice table scan latest --prefix oven- --limit 20")
    static final class Scan extends ClientCommand {
        @Parameters(paramLabel = "TABLE")
        String table = "";

        @Option(names = "--prefix", description = "Only keys that start with this.")
        @Nullable
        String prefix;

        @Option(names = "--after", paramLabel = "KEY", description = "Only keys after this one.")
        @Nullable
        String after;

        @Option(
                names = {"-n", "--limit"},
                paramLabel = "N",
                description = "At most this many rows.")
        @Nullable
        Long limit;

        @Override
        int run(SluiceClient client) throws IOException {
            eachLine(client, "GET", keys(table) + query("prefix", prefix, "after", after, "limit", limit), row -> {
                if (json) {
                    out.json(row);
                } else {
                    out.data(row.bytes("key"));
                    out.plain("\t");
                    out.data(row.bytes("value"));
                    out.plain("\n");
                }
            });
            return DONE;
        }
    }

    private static String keys(String table) {
        return "/v1/tables/" + AgentHttp.escape(table) + "/keys";
    }
}
