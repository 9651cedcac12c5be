package dev.sluice.compare;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** What the rows of one run share: its size, the messages, and the upstream Kafka. */
final class Rig implements AutoCloseable {
    static final int FULL_SIZE = 1_000_000;

    final int messages;
    final List<byte[]> readings = Values.readings();
    private final int rounds;
    private Kafka upstream;

    Rig(int rounds, int messages) {
        this.rounds = rounds;
        this.messages = messages;
    }

    /** A part of the run's messages, for work that is slower. */
    int share(int divisor) {
        return Math.max(10, messages / divisor);
    }

    /** Waits shrink with a run that is smaller than the full size. */
    int seconds(int atFullSize) {
        return (int) Math.max(1, (long) atFullSize * Math.min(messages, FULL_SIZE) / FULL_SIZE);
    }

    Workload workload(int divisor) {
        return new Workload(readings, share(divisor));
    }

    /** Warm, so that whoever goes first does not pay for the broker's compiler. */
    Kafka upstream() throws Exception {
        if (upstream == null) {
            upstream = new Kafka();
            upstream.create(List.of("warm-up"));
            StockProducer.compressed(upstream.servers(), "warm-up", workload(2), true);
        }
        return upstream;
    }

    /** Gives each trial's medians, in the order of the trials. */
    List<Figures> alternate(List<Trial> trials) throws Exception {
        List<List<Figures>> outcomes = Stream.<List<Figures>>generate(ArrayList::new)
                .limit(trials.size())
                .toList();
        for (int round = 1; round <= rounds; round++) {
            for (int i = 0; i < trials.size(); i++) {
                // What an earlier trial left unwritten would slow this one's syncs.
                new ProcessBuilder("sync", "--file-system", "target").start().waitFor();
                Figures figures = trials.get(i).run().call();
                System.err.printf("  round %d, %s: %s%n", round, trials.get(i).name(), figures);
                outcomes.get(i).add(figures);
            }
        }
        return outcomes.stream().map(Figures::medians).toList();
    }

    /** For senders that run in this process: an untimed round comes first, during which they are compiled. */
    List<Figures> alternateWhenWarm(List<Trial> trials) throws Exception {
        for (Trial trial : trials) {
            trial.run().call();
        }
        return alternate(trials);
    }

    Figures repeat(Trial trial) throws Exception {
        return alternate(List.of(trial)).get(0);
    }

    @Override
    public void close() throws IOException {
        if (upstream != null) {
            upstream.close();
        }
    }
}
