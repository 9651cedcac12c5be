package dev.sluice.blackbox.memory;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.AgentProcess;
import java.io.File;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import java.util.stream.Stream;

/** Samples an agent's private memory and the size of its store. */
final class PeakUsage implements AutoCloseable {
    private final ScheduledExecutorService sampler = Executors.newScheduledThreadPool(2);
    private final AtomicLong memoryBytes = new AtomicLong();
    private final AtomicLong diskBytes = new AtomicLong();

    PeakUsage(AgentProcess agent) {
        sample(5, memoryBytes, () -> agent.procField("status", "RssAnon") << 10);
        sample(100, diskBytes, () -> size(agent.folder.resolve("data").toFile()));
    }

    private void sample(long intervalMillis, AtomicLong peak, LongSupplier value) {
        var unused = sampler.scheduleWithFixedDelay(
                () -> peak.accumulateAndGet(value.getAsLong(), Math::max), 0, intervalMillis, TimeUnit.MILLISECONDS);
    }

    /** Unlike {@code Files.walk}, this allows files to be deleted meanwhile. */
    private static long size(File file) {
        File[] children = file.listFiles();
        return children == null
                ? file.length()
                : Stream.of(children).mapToLong(PeakUsage::size).sum();
    }

    long memoryBytes() {
        assertThat(memoryBytes).as("the sampled memory").hasPositiveValue();
        return memoryBytes.get();
    }

    long diskBytes() {
        assertThat(diskBytes).as("the sampled size of the store").hasPositiveValue();
        return diskBytes.get();
    }

    @Override
    public void close() {
        sampler.shutdownNow();
    }
}
