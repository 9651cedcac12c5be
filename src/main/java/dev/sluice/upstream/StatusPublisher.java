package dev.sluice.upstream;

import java.util.concurrent.TimeoutException;

/** A connection to a cluster's status topic. Unlike forwarding, it stores nothing on disk. */
public interface StatusPublisher extends AutoCloseable {

    /**
     * Sends a report, keyed by the agent's name, and waits for the ack while the link makes progress.
     *
     * @throws UpstreamException if the cluster refuses the report or is unreachable
     */
    void publish(byte[] report) throws InterruptedException, TimeoutException;

    @Override
    void close();
}
