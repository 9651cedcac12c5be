package dev.sluice.upstream;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import org.junit.jupiter.api.Test;

class TrafficTest {
    @Test
    void bytesThatHaveArrivedCountAlthoughTheyAreNeverRead() throws IOException {
        Traffic traffic = new Traffic();
        try (ServerSocketChannel server =
                        ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
                SocketChannel agent = SocketChannel.open(server.getLocalAddress());
                SocketChannel broker = server.accept();
                SocketChannel unconnected = SocketChannel.open();
                Selector selector = Selector.open()) {
            agent.configureBlocking(false).register(selector, SelectionKey.OP_READ);
            broker.write(ByteBuffer.allocate(500));
            selector.select(10_000);

            traffic.addUnread(agent);
            traffic.addUnread(unconnected);
        }
        assertThat(traffic.received()).isEqualTo(500);
    }
}
