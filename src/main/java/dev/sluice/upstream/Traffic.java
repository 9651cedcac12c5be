package dev.sluice.upstream;

import java.util.concurrent.atomic.AtomicLong;

/**
 * The bytes that have crossed the network to and from one cluster, including TLS but not TCP's headers. Thread-safe.
 */
public final class Traffic {
    private final AtomicLong sent = new AtomicLong();
    private final AtomicLong received = new AtomicLong();

    public void addSent(long bytes) {
        sent.addAndGet(bytes);
    }

    public void addReceived(long bytes) {
        received.addAndGet(bytes);
    }

    public long sent() {
        return sent.get();
    }

    public long received() {
        return received.get();
    }
}
