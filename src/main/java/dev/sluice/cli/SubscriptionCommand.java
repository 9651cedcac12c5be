package dev.sluice.cli;

import dev.sluice.cli.terminal.Confirmation;
import dev.sluice.cli.terminal.LimitOption;
import dev.sluice.cli.terminal.SubscriptionView;
import dev.sluice.client.internal.AdminClient;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.text.Urls;
import dev.sluice.monitor.format.Units;
import dev.sluice.monitor.subscription.CursorStatus;
import dev.sluice.monitor.subscription.SubscriptionJson;
import dev.sluice.monitor.subscription.SubscriptionStatus;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "subscription",
        description = "List, reset and delete the subscriptions of local consumers.",
        footer = "%nExamples:%n  sluice subscription list%n  sluice subscription reset billing --to 2h",
        subcommands = {
            SubscriptionCommand.ListAll.class,
            SubscriptionCommand.Reset.class,
            SubscriptionCommand.Delete.class
        })
final class SubscriptionCommand {
    @Command(
            name = "list",
            description = "Show each subscription's position and lag in each of its topics, and what it has missed.",
            footer = "%nExample:%n  sluice subscription list --topic sales")
    static final class ListAll extends ClientCommand {
        @Option(names = "--topic", description = "Only those of this topic.")
        @Nullable
        String topic;

        @Mixin
        LimitOption limit = new LimitOption();

        @Override
        int run(AdminClient client) throws IOException {
            List<SubscriptionStatus.Details> all = new ArrayList<>();
            forEachLine(
                    client,
                    "GET",
                    "/v1/subscriptions" + query("topic", topic, "limit", limit.count),
                    json ? out::json : line -> all.add(SubscriptionJson.DETAILS.fromJson(line)));
            if (!json) {
                out.table(SubscriptionView.details(all));
            }
            return EXIT_OK;
        }
    }

    abstract static class Change extends ClientCommand {
        @Parameters(paramLabel = "NAME")
        String name = "";

        @Option(names = "--topic", description = "Only this one of its topics.")
        @Nullable
        String topic;

        @Mixin
        Confirmation confirmation = new Confirmation();

        String path() {
            return "/v1/subscriptions/" + Urls.escape(name);
        }

        boolean mayDiscard(long messages) throws IOException {
            return messages == 0
                    || confirmation.isGivenFor(
                            () -> Units.count(messages, "unacknowledged message") + " of subscription " + name);
        }
    }

    @Command(
            name = "reset",
            description = "Move a subscription. It asks first if that skips messages.",
            footer = "%nExamples:%n  sluice subscription reset billing --to earliest%n"
                    + "  sluice subscription reset billing --topic sales --to 1200%n"
                    + "  sluice subscription reset billing --to 2026-12-24T06:00:00Z")
    static final class Reset extends Change {
        @Option(
                names = "--to",
                required = true,
                paramLabel = "PLACE",
                description = "earliest, latest, a position, an age such as 2h, or ISO 8601 with an offset.")
        String to = "";

        @Option(names = "--dry-run", description = "Only count the messages that it would skip.")
        boolean dryRun;

        @Override
        int run(AdminClient client) throws IOException {
            if (dryRun) {
                Json expected = request(client, true);
                print(expected, "Would skip " + Units.count(expected.number("skipped"), "message"));
                return EXIT_OK;
            }
            if (!confirmation.isGivenInAdvance()
                    && !mayDiscard(request(client, true).number("skipped"))) {
                return EXIT_FAILURE;
            }
            Json response = request(client, false);
            if (json) {
                out.json(response);
            } else {
                out.table(SubscriptionView.details(List.of(SubscriptionJson.DETAILS.fromJson(response))));
            }
            return EXIT_OK;
        }

        /** Has no timeout, because the agent may have to search many topics for a time. */
        private Json request(AdminClient client, boolean onlyCount) throws IOException {
            try (InputStream response = client.stream(
                    "POST", path() + "/reset" + query("topic", topic, "to", to, "dryRun", onlyCount ? true : null))) {
                return Json.parse(response.readAllBytes());
            }
        }
    }

    @Command(
            name = "delete",
            description =
                    "Remove a subscription that is not declared, or one of its topics. It asks first if it has a backlog.",
            footer = "%nExample:%n  sluice subscription delete console-consumer-4711")
    static final class Delete extends Change {
        @Override
        int run(AdminClient client) throws IOException {
            if (!confirmation.isGivenInAdvance()
                    && !mayDiscard(backlog(SubscriptionJson.DETAILS.fromJson(client.call("GET", path()))))) {
                return EXIT_FAILURE;
            }
            print(
                    client.call("DELETE", path() + query("topic", topic)),
                    "Deleted " + (topic == null ? "" : "topic " + topic + " of ") + "subscription " + name);
            return EXIT_OK;
        }

        /**
         * Returns 0 for what is declared, because the agent refuses to delete that, and a question would be in vain.
         */
        private long backlog(SubscriptionStatus.Details details) {
            if (topic == null) {
                return details.status().kind() == SubscriptionStatus.Kind.DECLARED
                                && !details.status().isSession()
                        ? 0
                        : details.status().lag().messages();
            }
            CursorStatus cursor = details.topics().get(topic);
            return cursor == null || cursor.declared() ? 0 : cursor.lag().messages();
        }
    }
}
