package dev.sluice.cli;

import dev.sluice.Agent;
import dev.sluice.config.ConfigFile;
import dev.sluice.config.Settings;
import dev.sluice.runtime.Threads;
import io.quarkus.runtime.ApplicationLifecycleManager;
import io.quarkus.runtime.Quarkus;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(
        name = "run",
        description = "Run the agent, until SIGTERM or Ctrl-C.",
        footer = "%nExample:%n  sluice run --config /etc/sluice/application.properties")
final class RunCommand implements Callable<Integer> {
    @Spec
    @SuppressWarnings("NullAway.Init") // Set by picocli.
    CommandSpec spec;

    @Override
    public Integer call() {
        ConfigFile file = ConfigFile.find(AgentOptions.of(spec).config);
        Settings settings = Settings.read(file);
        for (String key : file.keys()) {
            if (key.startsWith("quarkus.")) {
                System.setProperty(key, file.get(key).orElseThrow());
            }
        }
        // The HTTP listener validates URIs itself, because a key may contain characters that a URI may not.
        System.setProperty("vertx.disableURIValidation", "true");
        System.setProperty("quarkus.http.host", settings.http().host());
        System.setProperty("quarkus.http.port", Integer.toString(settings.http().port()));
        Agent.prepare(settings);
        overrideSignalExitCode();
        Quarkus.run();
        return ClientCommand.EXIT_OK;
    }

    /** After SIGTERM the runtime would exit with 143, which a service manager takes for a failure. */
    private static void overrideSignalExitCode() {
        Thread main = Thread.currentThread();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> Threads.join(main)));
        ApplicationLifecycleManager.setDefaultExitCodeHandler(
                (code, error) -> Runtime.getRuntime().halt(code));
    }
}
