package dev.sluice.upstream.pulsar.produce;

import java.util.function.BooleanSupplier;
import java.util.function.IntConsumer;

/**
 * Notices that a topic makes no progress although the link is alive. It counts answered pings instead of time, because
 * a slow link or a rate limit delays the pings as much as the messages.
 */
final class StallDetector {
    private final TopicIo io;
    private final long intervalMillis;
    private final BooleanSupplier isWaiting;
    private final IntConsumer onPingAnswered;
    private boolean running;
    private boolean progressed;
    private int answeredPings;

    /** Creates a detector that reports the number of pings that were sent and answered since the last progress. */
    StallDetector(TopicIo io, long intervalMillis, BooleanSupplier isWaiting, IntConsumer onPingAnswered) {
        this.io = io;
        this.intervalMillis = intervalMillis;
        this.isWaiting = isWaiting;
        this.onPingAnswered = onPingAnswered;
    }

    /** Must also be called when the topic begins to wait. */
    void onProgress() {
        progressed = true;
        if (!running) {
            running = true;
            progressed = false;
            answeredPings = 0;
            io.schedule(intervalMillis, this::check);
        }
    }

    private void check() {
        if (!isWaiting.getAsBoolean()) {
            running = false;
        } else if (progressed) {
            progressed = false;
            answeredPings = 0;
            io.schedule(intervalMillis, this::check);
        } else {
            var unused = io.ping().thenRun(() -> io.schedule(0, this::afterPing));
        }
    }

    private void afterPing() {
        io.schedule(intervalMillis, this::check);
        if (!progressed && isWaiting.getAsBoolean()) {
            onPingAnswered.accept(++answeredPings);
        }
    }
}
