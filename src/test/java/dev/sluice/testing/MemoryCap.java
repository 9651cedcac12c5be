package dev.sluice.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A control group of a test's own, in which the kernel kills an agent that needs more memory than it is given. */
public final class MemoryCap implements AutoCloseable {
    private final Path group;

    public MemoryCap(long bytes) throws IOException {
        String name = Harness.unique("sluice-test-" + ProcessHandle.current().pid());
        String ownInVersion1 = Files.readAllLines(Path.of("/proc/self/cgroup")).stream()
                .filter(line -> line.contains(":memory:"))
                .map(line -> line.split(":", 3)[2])
                .findFirst()
                .orElse(null);
        group = Files.createDirectory(
                ownInVersion1 != null
                        ? Path.of("/sys/fs/cgroup/memory", ownInVersion1, name)
                        : Path.of("/sys/fs/cgroup", name));
        Files.writeString(
                group.resolve(ownInVersion1 != null ? "memory.limit_in_bytes" : "memory.max"), Long.toString(bytes));
        Files.writeString(group.resolve(ownInVersion1 != null ? "memory.swappiness" : "memory.swap.max"), "0");
    }

    /** Takes effect at the agent's next start. */
    public void applyTo(AgentProcess agent) {
        agent.runUnder(
                "sh",
                "-c",
                "echo $$ > \"$0\" && exec \"$@\"",
                group.resolve("cgroup.procs").toString());
    }

    @Override
    public void close() throws IOException {
        Files.delete(group);
    }
}
