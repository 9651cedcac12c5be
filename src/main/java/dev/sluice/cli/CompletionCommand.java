package dev.sluice.cli;

import dev.sluice.cli.terminal.Terminal;
import picocli.AutoComplete;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(
        name = "completion",
        description = "Print the script that completes commands and options in bash and zsh.",
        footer = "%nExample:%n  sluice completion > ~/.local/share/bash-completion/completions/sluice")
final class CompletionCommand implements Runnable {
    @Spec
    @SuppressWarnings("NullAway.Init") // Set by picocli.
    CommandSpec spec;

    @Override
    public void run() {
        try (Terminal out = new Terminal()) {
            out.plain(AutoComplete.bash("sluice", spec.root().commandLine()));
        }
    }
}
