package dev.sluice.compare.servers;

import dev.sluice.bench.SimulatedLink;
import dev.sluice.testing.Ports;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/**
 * An upstream address that refuses connections until it is opened. Clients use it only to bootstrap and then connect to
 * the broker's own address, so no message passes through the relay.
 */
public final class SwitchableEndpoint implements AutoCloseable {
    private final int port = Ports.take(1);
    private SimulatedLink link;

    public static String unreachable() {
        return new SwitchableEndpoint().servers();
    }

    public String servers() {
        return "127.0.0.1:" + port;
    }

    public void open(Kafka broker) throws IOException {
        link = new SimulatedLink(port, new InetSocketAddress(InetAddress.getLoopbackAddress(), broker.port), 0, 0);
    }

    @Override
    public void close() throws IOException {
        if (link != null) {
            link.close();
        }
    }
}
