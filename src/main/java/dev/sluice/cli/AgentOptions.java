package dev.sluice.cli;

import dev.sluice.client.SluiceClient;
import dev.sluice.client.internal.AdminClient;
import dev.sluice.config.AccessSettings;
import dev.sluice.config.ConfigFile;
import dev.sluice.config.HttpEndpoint;
import dev.sluice.message.InvalidMessageException;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/** The options that locate the agent. They may stand before or after any command. */
final class AgentOptions {
    @Option(
            names = "--config",
            paramLabel = "FILE",
            scope = ScopeType.INHERIT,
            description =
                    "The agent's configuration. By default application.properties, here, in config/ or in /etc/sluice/.")
    @Nullable
    Path config;

    @Option(
            names = "--url",
            paramLabel = "URL",
            scope = ScopeType.INHERIT,
            description = "The agent's address. By default SLUICE_URL, or else as in its configuration.")
    @Nullable
    String url;

    static AgentOptions of(CommandSpec command) {
        return ((Main) command.root().userObject()).agent;
    }

    /** Returns the address that the user has given, or null if the agent is the one in the configuration. */
    @Nullable
    String address() {
        return url != null ? url : System.getenv("SLUICE_URL");
    }

    AdminClient client() {
        SluiceClient.Builder builder = SluiceClient.builder();
        String address = address();
        Optional<AccessSettings.Tls> tls = Optional.empty();
        if (address == null || config != null) {
            // The local agent's token is not sent to another address, unless the user gives both --config and the
            // address.
            ConfigFile file = ConfigFile.find(config);
            builder.serviceUrl(HttpEndpoint.read(file).url())
                    .token(AccessSettings.anyToken(file).orElse(null));
            tls = AccessSettings.Tls.read(file);
        }
        try {
            AdminClient client = new AdminClient(address == null ? builder : builder.serviceUrl(address));
            ClientTls.apply(client, tls);
            return client;
        } catch (IllegalArgumentException e) {
            throw new InvalidMessageException("--url", String.valueOf(e.getMessage()));
        }
    }
}
