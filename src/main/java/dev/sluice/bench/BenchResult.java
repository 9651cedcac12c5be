package dev.sluice.bench;

import dev.sluice.message.internal.Json;
import java.util.List;

/** Builds the figures of one scenario. One that does not apply is left out. */
final class BenchResult {
    private final Json figures;
    private final long messages;

    BenchResult(String scenario, long messages, long nanos) {
        this.messages = messages;
        this.figures = new Json().put("scenario", scenario).put("messages", messages);
        figures.put("perSecond", nanos == 0 ? null : Math.round(messages * 1e9 / nanos));
    }

    BenchResult latencies(List<Long> nanos) {
        List<Long> sorted = nanos.stream().sorted().toList();
        if (!sorted.isEmpty()) {
            round("p50Millis", sorted.get(sorted.size() / 2) / 1e6);
            round("p99Millis", sorted.get(sorted.size() * 99 / 100) / 1e6);
        }
        return this;
    }

    BenchResult cpu(long nanos) {
        return round("cpuSecondsPerMillion", nanos / 1e3 / messages);
    }

    /** What the agent used between two readings. */
    BenchResult usage(ScratchAgent.Usage before, ScratchAgent.Usage after) {
        figures.put("syncs", after.syncs() - before.syncs());
        round("idleMiB", before.privateBytes() / 1048576.0).round("peakMiB", after.peakPrivateBytes() / 1048576.0);
        return cpu(after.cpuNanos() - before.cpuNanos());
    }

    BenchResult perMessage(String name, long bytes) {
        return round(name, (double) bytes / messages);
    }

    BenchResult round(String name, double figure) {
        figures.put(name, Math.round(figure * 100) / 100.0);
        return this;
    }

    Json figures() {
        return figures;
    }
}
