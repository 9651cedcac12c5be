package dev.sluice.cli;

import dev.sluice.cli.terminal.Terminal;
import dev.sluice.client.SluiceException;
import dev.sluice.client.internal.AdminClient;
import dev.sluice.message.internal.Json;
import dev.sluice.monitor.StatusJson;
import java.io.IOException;
import java.io.InterruptedIOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "status",
        description = "Show each cluster's state, backlog and rates, the store's use, and the cause of any trouble.",
        footer = "%nExamples:%n  sluice status --watch%n  sluice status --json | jq .clusters.cloud.pending")
final class StatusCommand extends ClientCommand {
    private static final long WATCH_INTERVAL_MILLIS = 1_000;

    @Option(
            names = {"-w", "--watch"},
            description = "Show it again every second, also across a restart of the agent.")
    boolean watch;

    @Override
    int run(AdminClient client) throws IOException {
        show(fetch(client));
        while (watch) {
            out.flush();
            pause();
            try {
                show(fetch(client));
            } catch (SluiceException.Unreachable e) {
                clearScreen();
                out.flush();
                Terminal.error(Terminal.describe(e));
            }
        }
        return EXIT_OK;
    }

    private static Json fetch(AdminClient client) throws SluiceException {
        return client.call("GET", "/v1/status");
    }

    private void show(Json status) {
        if (json) {
            out.json(status);
        } else {
            clearScreen();
            new StatusView(out, StatusJson.AGENT.fromJson(status)).print();
        }
    }

    private void clearScreen() {
        if (watch && !json) {
            out.clearScreen();
        }
    }

    private static void pause() throws InterruptedIOException {
        try {
            Thread.sleep(WATCH_INTERVAL_MILLIS);
        } catch (InterruptedException e) {
            throw new InterruptedIOException("interrupted");
        }
    }
}
