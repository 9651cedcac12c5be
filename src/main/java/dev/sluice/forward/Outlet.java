package dev.sluice.forward;

import java.util.concurrent.TimeoutException;

/** A connection to a cluster's status topic. Unlike a connector's, it keeps nothing on disk and never resends. */
public interface Outlet extends AutoCloseable {
    /** Opens the outlet of an uplink's type. */
    interface Opener {
        /** Throws a {@link Fault} if the client cannot be made. */
        Outlet open(Uplink uplink);
    }

    /**
     * Sends a report, keyed by the agent's name, and waits for the ack for about a request timeout.
     *
     * @throws Fault if it is refused
     */
    void publish(byte[] report) throws InterruptedException, TimeoutException;

    @Override
    void close();
}
