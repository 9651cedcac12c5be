package dev.sluice.cli;

import dev.sluice.runtime.MemoryBudget;
import io.quarkus.runtime.ImageMode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.graalvm.nativeimage.ProcessProperties;
import org.jspecify.annotations.Nullable;

/**
 * Limits the heap of the native binary. The runtime takes that limit only from its command line, and the limit follows
 * from the configuration. So the process replaces itself with one that has the option, and keeps its process id.
 */
final class HeapLimit {

    private HeapLimit() {}

    /** Returns only on a JVM, or if the command line has a limit already. */
    static void apply(MemoryBudget budget) throws IOException {
        if (ImageMode.current().isNativeImage()) {
            List<String> limited = withLimit(Files.readString(Path.of("/proc/self/cmdline")), budget);
            if (limited != null) {
                ProcessProperties.exec(Path.of(ProcessProperties.getExecutableName()), limited.toArray(String[]::new));
            }
        }
    }

    /** Adds the options to a command line whose words each end in a zero byte. Returns null if it has a limit. */
    static @Nullable List<String> withLimit(String commandLine, MemoryBudget budget) {
        List<String> words = new ArrayList<>(List.of(commandLine.split("\0", -1)));
        words.remove(words.size() - 1);
        if (words.stream().anyMatch(word -> word.startsWith("-Xmx") || word.startsWith("-XX:MaxHeapSize="))) {
            return null;
        }
        words.addAll(1, List.of("-Xmx" + budget.heapBytes(), "-Xmn" + budget.youngBytes()));
        return words;
    }
}
