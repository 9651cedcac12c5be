package dev.sluice.compare;

import dev.sluice.compare.load.StockProducer;
import dev.sluice.compare.load.Values;
import dev.sluice.compare.load.Workload;
import dev.sluice.compare.measure.Measurements;
import dev.sluice.compare.measure.Trial;
import dev.sluice.compare.servers.Kafka;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** What the rows of one run share: its size, the messages, and the upstream Kafka. */
final class RunContext implements AutoCloseable {
    static final int FULL_SIZE = 1_000_000;

    final int messages;
    final List<byte[]> readings = Values.readings();
    private final int rounds;
    private Kafka upstream;

    RunContext(int rounds, int messages) {
        this.rounds = rounds;
        this.messages = messages;
    }

    /** Returns a fraction of the run's number of messages, for slower work. */
    int scaledMessages(int divisor) {
        return Math.max(10, messages / divisor);
    }

    /** Returns a waiting time, shortened in proportion if the run is smaller than the full size. */
    int scaledSeconds(int atFullSize) {
        return (int) Math.max(1, (long) atFullSize * Math.min(messages, FULL_SIZE) / FULL_SIZE);
    }

    Workload workload(int divisor) {
        return new Workload(readings, scaledMessages(divisor));
    }

    /** Returns a backlog that takes a few seconds to drain at a million messages a second. */
    Workload longBacklog() {
        return new Workload(readings, 3 * messages);
    }

    /** Returns a workload with enough messages for each of 1,000 topics to get some, however small the run is. */
    Workload spreadOver(int topics) {
        int count = Math.max(scaledMessages(4), 1_000 * Workload.CONSECUTIVE_MESSAGES_PER_TOPIC);
        return new Workload(readings, count).with(workload -> workload.topics = topics);
    }

    /** Returns the broker, warmed up so that the first trial does not pay for its JIT compilation. */
    Kafka upstream() throws Exception {
        if (upstream == null) {
            upstream = new Kafka();
            upstream.create(List.of("warm-up"));
            StockProducer.compressed(upstream.servers(), "warm-up", workload(2), true);
        }
        return upstream;
    }

    /** Runs the trials in turn for each round, and returns each trial's medians, in the order of the trials. */
    List<Measurements> alternate(List<Trial> trials) throws Exception {
        List<List<Measurements>> outcomes = Stream.<List<Measurements>>generate(ArrayList::new)
                .limit(trials.size())
                .toList();
        for (int round = 1; round <= rounds; round++) {
            for (int i = 0; i < trials.size(); i++) {
                // What an earlier trial left unwritten would slow this one's syncs.
                new ProcessBuilder("sync", "--file-system", "target").start().waitFor();
                Measurements measurements = trials.get(i).run().call();
                System.err.printf("  round %d, %s: %s%n", round, trials.get(i).name(), measurements);
                outcomes.get(i).add(measurements);
            }
        }
        return outcomes.stream().map(Measurements::medians).toList();
    }

    /**
     * Runs an untimed round first, so that the JIT has compiled the brokers, and the clients that run in this process.
     */
    List<Measurements> alternateAfterWarmUp(List<Trial> trials) throws Exception {
        for (Trial trial : trials) {
            trial.run().call();
        }
        return alternate(trials);
    }

    Measurements repeat(Trial trial) throws Exception {
        return alternate(List.of(trial)).get(0);
    }

    @Override
    public void close() throws IOException {
        if (upstream != null) {
            upstream.close();
        }
    }
}
