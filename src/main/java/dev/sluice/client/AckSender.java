package dev.sluice.client;

import dev.sluice.message.internal.text.Urls;
import java.util.concurrent.Semaphore;

/**
 * Sends a consumer's acknowledgments, on a thread and a connection of their own, so that they never wait for a read.
 * Thread-safe.
 */
final class AckSender {
    /** Each request costs the agent a sync, so acknowledgments are grouped for as long as in Pulsar. */
    private static final long GROUP_MILLIS = 100;

    private final Semaphore due = new Semaphore(0);
    final AckTracker tracker = new AckTracker(due::release);

    private final AgentHttp http;
    private final String path;
    private final Thread thread = Futures.daemon("sluice-acks", this::run);

    AckSender(AgentHttp http, String topic, String subscription) {
        this.http = http;
        this.path = "/v1/topics/" + topic + "/ack?subscription=" + Urls.escape(subscription);
    }

    void start() {
        thread.start();
    }

    private void run() {
        try {
            while (true) {
                due.acquire();
                due.drainPermits();
                try {
                    flush();
                } catch (SluiceException e) {
                    // The tracker has kept the acknowledgment for the next round. A read reports a lasting failure.
                }
                Thread.sleep(GROUP_MILLIS);
            }
        } catch (InterruptedException stopped) {
            // The consumer is closed.
        }
    }

    /** Returns once the agent has synced the acknowledgments so far, or has found that they no longer apply. */
    synchronized void flush() throws SluiceException {
        AckTracker.CumulativeAck ack = tracker.takeUnsaved();
        if (ack == null) {
            return;
        }
        try {
            http.call("POST", path + "&id=" + ack.id() + "&epoch=" + ack.epoch());
            tracker.onSaved(ack);
        } catch (SluiceException e) {
            // The subscription was deleted or reset, or the store was replaced. The read then starts again too.
            boolean isObsolete = e instanceof SluiceException.Refused refused
                    && (refused.status() == 404 || refused.status() == 409);
            if (!isObsolete) {
                tracker.onNotSaved(ack);
                throw e;
            }
        }
    }

    void stop() {
        thread.interrupt();
    }
}
