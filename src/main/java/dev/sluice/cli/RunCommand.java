package dev.sluice.cli;

import dev.sluice.Agent;
import dev.sluice.HangupSignal;
import dev.sluice.config.ConfigFile;
import dev.sluice.config.MemorySettings;
import dev.sluice.config.Settings;
import dev.sluice.reload.ConfigSnapshot;
import dev.sluice.runtime.Heap;
import dev.sluice.runtime.MemoryBudget;
import dev.sluice.runtime.Supervisor;
import io.quarkus.runtime.ApplicationLifecycleManager;
import io.quarkus.runtime.Quarkus;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(
        name = "run",
        description = "Run the agent, until SIGTERM or Ctrl-C. SIGHUP reloads its configuration.",
        footer = "%nExample:%n  sluice run --config /etc/sluice/application.properties")
final class RunCommand implements Callable<Integer> {
    /** Less than the 30 seconds after which the systemd unit kills the agent. */
    private static final long STOP_SECONDS = 20;

    @Spec
    @SuppressWarnings("NullAway.Init") // Set by picocli.
    CommandSpec spec;

    @Override
    public Integer call() throws IOException {
        HangupSignal.ignore();
        Path given = AgentOptions.of(spec).config;
        ConfigFile file = ConfigFile.find(given);
        MemoryBudget budget = new MemoryBudget(MemorySettings.read(file).maxBytes());
        // The process starts anew with its limit, and could not read a pipe a second time.
        if (given == null || Files.isRegularFile(given)) {
            HeapLimit.apply(budget);
        }
        Heap.enforce(budget);
        HangupSignal.install();
        ConfigSnapshot snapshot = ConfigSnapshot.of(file);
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
        Agent.prepare(snapshot, settings);
        Agent.supervise();
        overrideSignalExitCode();
        Quarkus.run();
        return ClientCommand.EXIT_OK;
    }

    /** After SIGTERM the runtime would exit with 143, which a service manager takes for a failure. */
    private static void overrideSignalExitCode() {
        Thread main = Thread.currentThread();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> awaitStop(main)));
        ApplicationLifecycleManager.setDefaultExitCodeHandler(
                (code, error) -> Runtime.getRuntime().halt(code));
    }

    /** A part that hangs must not keep the process alive. Nothing that was acknowledged depends on an orderly stop. */
    private static void awaitStop(Thread main) {
        try {
            TimeUnit.SECONDS.timedJoin(main, STOP_SECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        if (main.isAlive()) {
            Supervisor.global().exit("it did not stop within " + STOP_SECONDS + " s", null);
        }
    }
}
