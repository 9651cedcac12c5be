package dev.sluice.cli;

import dev.sluice.client.internal.AdminClient;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.text.Urls;
import dev.sluice.monitor.format.Units;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
        name = "cluster",
        description = "Pause, resume or forget a cluster.",
        footer = "%nExamples:%n  sluice cluster pause cloud%n  sluice cluster resume cloud",
        subcommands = {ClusterCommand.Pause.class, ClusterCommand.Resume.class, ClusterCommand.Forget.class})
final class ClusterCommand {
    abstract static class Action extends ClientCommand {
        @Parameters(paramLabel = "CLUSTER")
        String cluster = "";

        abstract String describe(Json response);

        @Override
        int run(AdminClient client) throws IOException {
            Json response = client.call("POST", "/v1/clusters/" + Urls.escape(cluster) + "/" + spec.name());
            print(response, cluster + " " + describe(response));
            return EXIT_OK;
        }
    }

    @Command(
            name = "pause",
            description = "Send it nothing until it is resumed, also across restarts.",
            footer = "%nExample:%n  sluice cluster pause cloud")
    static final class Pause extends Action {
        @Override
        String describe(Json response) {
            return "is paused";
        }
    }

    @Command(name = "resume", description = "Send to it again.", footer = "%nExample:%n  sluice cluster resume cloud")
    static final class Resume extends Action {
        @Override
        String describe(Json response) {
            return "is resumed";
        }
    }

    @Command(
            name = "forget",
            description = "Discard, for good, all that waits for a cluster that is no longer configured.",
            footer = "%nExample:%n  sluice cluster forget old-cloud")
    static final class Forget extends Action {
        @Override
        String describe(Json response) {
            return "is forgotten, and " + Units.count(response.number("dropped"), "message") + " dropped";
        }
    }
}
