package dev.sluice.cli.terminal;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.function.Supplier;
import picocli.CommandLine.Option;

/** The question before a command discards data. */
public final class Confirmation {
    @Option(names = "--yes", description = "Do not ask.")
    boolean yes;

    public boolean isGivenInAdvance() {
        return yes;
    }

    /** Returns whether the user has passed {@code --yes} or answers yes, and otherwise says that nothing was done. */
    public boolean isGivenFor(Supplier<String> discarded) throws IOException {
        if (yes) {
            return true;
        }
        Terminal.note("This discards for good " + discarded.get() + ". Type yes to go on:");
        String answer = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8)).readLine();
        if (answer != null && answer.strip().equalsIgnoreCase("yes")) {
            return true;
        }
        Terminal.error("nothing was discarded; answer yes, or pass --yes");
        return false;
    }
}
