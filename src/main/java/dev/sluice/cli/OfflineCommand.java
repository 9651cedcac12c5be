package dev.sluice.cli;

import dev.sluice.cli.terminal.Terminal;
import dev.sluice.config.ConfigFile;
import dev.sluice.config.Settings;
import dev.sluice.store.OfflineStore;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** A command that works on the store of a stopped agent. */
abstract class OfflineCommand implements Callable<Integer> {
    @Spec
    @SuppressWarnings("NullAway.Init") // Set by picocli.
    CommandSpec spec;

    @Option(names = "--path", paramLabel = "FOLDER", description = "The store. By default as in the configuration.")
    @Nullable
    Path path;

    @Option(names = "--json", description = "Print JSON, one object a line.")
    boolean json;

    final Terminal out = new Terminal();

    abstract int run(OfflineStore store) throws IOException;

    OfflineStore open(Path folder) {
        return OfflineStore.open(folder);
    }

    @Override
    public final Integer call() throws IOException {
        try (out;
                OfflineStore store = open(path != null ? path : Settings.storePath(configuration()))) {
            return run(store);
        }
    }

    final ConfigFile configuration() {
        return ConfigFile.find(AgentOptions.of(spec).config);
    }
}
