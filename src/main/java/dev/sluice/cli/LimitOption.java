package dev.sluice.cli;

import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The {@code --limit} option, shared by the commands that print lists. */
final class LimitOption {
    @Option(
            names = {"-n", "--limit"},
            paramLabel = "N",
            description = "At most this many.")
    @Nullable
    Long count;
}
