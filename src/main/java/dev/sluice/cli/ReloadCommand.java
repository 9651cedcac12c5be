package dev.sluice.cli;

import com.google.common.base.Throwables;
import dev.sluice.cli.terminal.Terminal;
import dev.sluice.client.SluiceException;
import dev.sluice.client.internal.AdminClient;
import dev.sluice.message.internal.Json;
import dev.sluice.reload.ReloadReport;
import java.io.IOException;
import java.net.ConnectException;
import java.net.HttpURLConnection;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import javax.net.ssl.SSLException;
import picocli.CommandLine.Command;

@Command(
        name = "reload",
        description =
                "Apply the edited configuration to the running agent, and say what changed. A bad file changes nothing.",
        footer = "%nExample:%n  sluice reload")
final class ReloadCommand extends ClientCommand {
    /**
     * The agent notices a renewed certificate within this time. Until then it presents one that is no longer in the
     * file.
     */
    private static final int RENEWAL_SECONDS = 4;

    @Override
    int run(AdminClient client) throws IOException {
        Json response = request(client);
        ReloadReport report = new ReloadReport(
                keys(response, "changed"), keys(response, "needsRestart"), keys(response, "overridden"));
        print(response, report.summary());
        if (!json) {
            out.flush();
            report.warnings().forEach(Terminal::note);
        }
        return EXIT_OK;
    }

    private static Json request(AdminClient client) throws IOException {
        for (int second = 0; ; second++) {
            try {
                return client.call("POST", "/v1/reload");
            } catch (SluiceException e) {
                boolean failedInTls = Throwables.getCausalChain(e).stream().anyMatch(SSLException.class::isInstance);
                if (failedInTls && second < RENEWAL_SECONDS) {
                    LockSupport.parkNanos(TimeUnit.SECONDS.toNanos(1));
                    continue;
                }
                if (failedInTls || Throwables.getRootCause(e) instanceof ConnectException) {
                    throw new IOException(
                            Terminal.describe(e)
                                    + ". If the edit changes the agent's port or TLS files, this command cannot reach it: send it SIGHUP instead");
                }
                if (e instanceof SluiceException.Refused refused
                        && refused.status() == HttpURLConnection.HTTP_UNAUTHORIZED) {
                    throw new IOException(Terminal.describe(e)
                            + ". A new token counts only if the rest of the file is valid: run sluice check --offline");
                }
                throw e;
            }
        }
    }

    private static List<String> keys(Json response, String field) {
        return response.list(field).stream().map(String::valueOf).toList();
    }
}
