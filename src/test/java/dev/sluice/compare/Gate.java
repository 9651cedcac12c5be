package dev.sluice.compare;

import dev.sluice.bench.Link;
import dev.sluice.testing.Ports;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/**
 * An address for the upstream that refuses connections until it is opened. Clients then learn the broker's own
 * address through it, so no message passes the relay.
 */
final class Gate implements AutoCloseable {
    private final int port = Ports.take(1);
    private Link link;

    static String shut() {
        return new Gate().servers();
    }

    String servers() {
        return "127.0.0.1:" + port;
    }

    void open(Kafka broker) throws IOException {
        link = new Link(port, new InetSocketAddress(InetAddress.getLoopbackAddress(), broker.port), 0, 0);
    }

    @Override
    public void close() throws IOException {
        if (link != null) {
            link.close();
        }
    }
}
