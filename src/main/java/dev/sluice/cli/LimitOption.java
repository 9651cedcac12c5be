package dev.sluice.cli;

import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The option of the commands that list. */
final class LimitOption {
    @Option(
            names = {"-n", "--limit"},
            paramLabel = "N",
            description = "At most this many.")
    @Nullable
    Long count;
}
