package dev.sluice.upstream;

import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The bytes that have crossed the network to and from one cluster, including TLS but not TCP's headers. Thread-safe.
 */
public final class Traffic {
    private final AtomicLong sent = new AtomicLong();
    private final AtomicLong received = new AtomicLong();
    private final @Nullable Traffic total;

    public Traffic() {
        this.total = null;
    }

    /** Creates counters for a part of the traffic, such as one mirror's, which also add to the given total. */
    public Traffic(Traffic total) {
        this.total = total;
    }

    public void addSent(long bytes) {
        sent.addAndGet(bytes);
        if (total != null) {
            total.addSent(bytes);
        }
    }

    public void addReceived(long bytes) {
        received.addAndGet(bytes);
        if (total != null) {
            total.addReceived(bytes);
        }
    }

    /** Counts what has arrived on a socket that is about to be closed, and will never be read. */
    public void addUnread(SocketChannel socket) {
        try {
            addReceived(socket.socket().getInputStream().available());
        } catch (IOException notConnected) {
            // Nothing is waiting on such a socket.
        }
    }

    public long sent() {
        return sent.get();
    }

    public long received() {
        return received.get();
    }

    long sentAndReceived() {
        return sent() + received();
    }
}
