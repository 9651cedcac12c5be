package dev.sluice.cli;

import dev.sluice.client.internal.AdminClient;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.Times;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "flush",
        description = "Wait until all that is pending now has been delivered. Delayed messages are not waited for.",
        footer = "%nExample:%n  sluice flush --timeout 5m && poweroff")
final class FlushCommand extends ClientCommand {
    @Option(names = "--timeout", paramLabel = "DURATION", description = "Give up after this long. By default never.")
    @Nullable
    String timeout;

    private Json last = new Json();

    @Override
    int run(AdminClient client) throws IOException {
        String millis = timeout == null ? null : Times.parseDuration("--timeout", timeout) + "ms";
        forEachLine(client, "POST", "/v1/flush" + query("timeout", millis), progress -> {
            last = progress;
            Terminal.progress(Terminal.count(progress.number("remaining"), "message") + " to go");
            if (json) {
                out.json(progress);
                out.flush();
            }
        });
        Terminal.progress("");
        Json clusters = last.object("clusters");
        for (String name : clusters.names()) {
            Json cluster = clusters.object(name);
            Terminal.error(Terminal.count(cluster.number("remaining"), "message") + " not delivered to " + name
                    + (cluster.has("error") ? ": " + cluster.text("error") : " in time"));
        }
        if (last.number("undelivered") > 0) {
            Terminal.error(
                    Terminal.count(last.number("undelivered"), "message") + " expired or went to the dead letters");
        }
        if (!last.flag("done") || last.number("undelivered") > 0) {
            return EXIT_FAILURE;
        }
        Terminal.note("all delivered");
        return EXIT_OK;
    }
}
