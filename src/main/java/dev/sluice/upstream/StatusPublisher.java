package dev.sluice.upstream;

import java.util.concurrent.TimeoutException;

/** A connection to a cluster's status topic. Unlike forwarding, it stores nothing on disk and never resends. */
public interface StatusPublisher extends AutoCloseable {

    /**
     * Sends a report, keyed by the agent's name, and waits about one request timeout for the ack.
     *
     * @throws UpstreamException if the cluster refuses the report
     */
    void publish(byte[] report) throws InterruptedException, TimeoutException;

    @Override
    void close();
}
