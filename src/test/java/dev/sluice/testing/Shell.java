package dev.sluice.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.AgentProcess.CommandResult;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/**
 * Runs commands as a user types them. The first command that fails ends the script, and the script's background jobs
 * end with it.
 */
public final class Shell {
    private static final long TIMEOUT_MINUTES = 10;

    /** With job control each job is a process group, so all that it has started ends with it. */
    private static final String END_JOBS =
            "set -m; trap 'for job in $(jobs -p); do kill -9 -- -$job 2>/dev/null || true; done' EXIT\n";

    private Shell() {}

    public static CommandResult run(Path folder, String script) {
        return Harness.unchecked(() -> {
            Path logs = Harness.folder("shell");
            ProcessBuilder builder = new ProcessBuilder("bash", "-e", "-o", "pipefail", "-c", END_JOBS + script)
                    .directory(folder.toFile())
                    .redirectInput(new File("/dev/null"))
                    .redirectOutput(logs.resolve("out").toFile())
                    .redirectError(logs.resolve("err").toFile());
            builder.environment().keySet().removeIf(name -> name.matches("(SLUICE|QUARKUS)_.*|NO_COLOR"));
            builder.environment().put("LC_ALL", "C.UTF-8");
            Process shell = builder.start();
            if (!shell.waitFor(TIMEOUT_MINUTES, TimeUnit.MINUTES)) {
                shell.descendants().forEach(ProcessHandle::destroyForcibly);
                shell.destroyForcibly();
            }
            return new CommandResult(
                    shell.waitFor(), Files.readString(logs.resolve("out")), Files.readString(logs.resolve("err")));
        });
    }

    /** Expects success, and returns the output. */
    public static String succeed(Path folder, String script) {
        CommandResult run = run(folder, script);
        assertThat(run.exit()).as("%s%n%s%s", script, run.out(), run.err()).isZero();
        return run.out();
    }

    /** Defines the commands that the manual uses. Without --fail-with-body, curl exits with 0 on an HTTP error. */
    public static String functionsFor(AgentProcess agent) {
        return """
        sluice() { %s "$@"; }
        curl() { command curl --fail-with-body --noproxy '*' "$@"; }
        """.formatted(quote(agent.command().command()));
    }

    /** Quotes the words so that a shell passes exactly these to a program. */
    public static String quote(List<String> words) {
        return words.stream()
                .map(word -> "'" + word.replace("'", "'\\''") + "'")
                .collect(Collectors.joining(" "));
    }
}
