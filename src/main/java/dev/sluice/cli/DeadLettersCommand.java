package dev.sluice.cli;

import dev.sluice.cli.terminal.LimitOption;
import dev.sluice.cli.terminal.Terminal;
import dev.sluice.client.internal.AdminClient;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.text.Urls;
import dev.sluice.monitor.format.Units;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "dead-letters",
        description = "Manage messages that a broker will never take.",
        footer = "%nExamples:%n  sluice dead-letters list%n  sluice dead-letters replay --topic photos",
        subcommands = {
            DeadLettersCommand.ListAll.class,
            DeadLettersCommand.Show.class,
            DeadLettersCommand.Replay.class,
            DeadLettersCommand.Purge.class
        })
final class DeadLettersCommand {
    private static final String PATH = "/v1/dead-letters";

    abstract static class Filtered extends ClientCommand {
        @Option(names = "--cluster", description = "Only this cluster's.")
        @Nullable
        String cluster;

        @Option(names = "--topic", description = "Only this topic's.")
        @Nullable
        String topic;
    }

    @Command(
            name = "list",
            description = "Print id, time, size and reason, with tabs between.",
            footer = "%nExample:%n  sluice dead-letters list --cluster cloud")
    static final class ListAll extends Filtered {
        @Mixin
        LimitOption limit = new LimitOption();

        @Override
        int run(AdminClient client) throws IOException {
            forEachLine(
                    client,
                    "GET",
                    PATH + query("cluster", cluster, "topic", topic, "limit", limit.count),
                    deadLetter -> {
                        if (!json) {
                            out.plain(deadLetter.text("id") + "\t" + Instant.ofEpochMilli(deadLetter.number("time"))
                                    + "\t" + deadLetter.number("size") + "\t");
                        }
                        print(deadLetter, deadLetter.text("reason"));
                    });
            return EXIT_OK;
        }
    }

    @Command(
            name = "show",
            description = "Print one's value, and its reason on standard error. With --json, all of it.",
            footer = "%nExample:%n  sluice dead-letters show cloud:photos:17 > photo.jpg")
    static final class Show extends ClientCommand {
        @Parameters(paramLabel = "ID")
        String id = "";

        @Override
        int run(AdminClient client) throws IOException {
            Json deadLetter = client.call("GET", PATH + "/" + Urls.escape(id));
            if (json) {
                out.json(deadLetter);
            } else {
                Terminal.note(deadLetter.text("reason"));
                out.data(deadLetter.object("message").bytes("value"));
                out.plain(Terminal.isTerminal(1) ? "\n" : "");
            }
            return EXIT_OK;
        }
    }

    abstract static class Removal extends Filtered {
        @Parameters(paramLabel = "ID")
        List<String> ids = new ArrayList<>();

        @Option(names = "--all", description = "Every one.")
        boolean all;

        int remove(AdminClient client, String verb, String countField) throws IOException {
            if (ids.isEmpty() != (all || cluster != null || topic != null)) {
                throw new InvalidMessageException(null, "give ids, or else --cluster, --topic or --all");
            }
            List<String> queries = ids.isEmpty()
                    ? List.of(query("cluster", cluster, "topic", topic))
                    : ids.stream().map(id -> query("id", id)).toList();
            for (String query : queries) {
                Json response = client.call("POST", PATH + "/" + verb + query);
                print(response, Units.count(response.number(countField), "message") + " " + countField);
            }
            return EXIT_OK;
        }
    }

    @Command(
            name = "replay",
            description = "Send them again, to their cluster alone and with their old sluice-id.",
            footer = "%nExample:%n  sluice dead-letters replay --topic photos")
    static final class Replay extends Removal {
        @Override
        int run(AdminClient client) throws IOException {
            return remove(client, "replay", "replayed");
        }
    }

    @Command(
            name = "purge",
            description = "Discard them for good.",
            footer = "%nExample:%n  sluice dead-letters purge cloud:photos:17")
    static final class Purge extends Removal {
        @Override
        int run(AdminClient client) throws IOException {
            return remove(client, "purge", "purged");
        }
    }
}
