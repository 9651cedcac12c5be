package dev.sluice.blackbox.memory;

import static dev.sluice.testing.Harness.unchecked;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.KafkaWire;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.kafka.common.protocol.ApiMessage;

/** Clients that send some bytes, and then neither read nor send. Thread-safe. */
final class StalledClients implements AutoCloseable {
    /** The lock of tests that open so many sockets that two of them would run out of descriptors. */
    static final String FILE_DESCRIPTORS = "file descriptors";

    private final AgentProcess agent;
    private final Queue<SocketChannel> sockets = new ConcurrentLinkedQueue<>();

    StalledClients(AgentProcess agent) {
        this.agent = agent;
    }

    static String get(String path) {
        return "GET " + path + " HTTP/1.1\r\nHost: localhost\r\n\r\n";
    }

    /** Returns a request whose body is announced, and of which only the first {@code sent} bytes follow. */
    static String post(String path, int announced, int sent) {
        return "POST " + path + " HTTP/1.1\r\nHost: localhost\r\nContent-Length: " + announced + "\r\n\r\n"
                + "x".repeat(sent);
    }

    void http(int clients, String text) {
        open(clients, agent.port, text.getBytes(UTF_8));
    }

    /** Each client sends the request this many times. */
    void kafka(int clients, ApiMessage request, int version, int times) {
        byte[] encoded = KafkaWire.encode(request, version, 1);
        ByteBuffer frames = ByteBuffer.allocate(times * (Integer.BYTES + encoded.length));
        while (frames.hasRemaining()) {
            frames.putInt(encoded.length).put(encoded);
        }
        kafka(clients, frames.array());
    }

    void mqtt(byte[] bytes) {
        open(1, agent.mqttPort, bytes);
    }

    void kafka(int clients, byte[] bytes) {
        open(clients, agent.kafkaPort, bytes);
    }

    private void open(int clients, int port, byte[] bytes) {
        for (int i = 0; i < clients; i++) {
            SocketChannel socket = unchecked(SocketChannel::open);
            sockets.add(socket);
            unchecked(() -> socket.setOption(StandardSocketOptions.SO_RCVBUF, 4 << 10)
                    .connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), port)));
            try {
                socket.configureBlocking(false);
                socket.write(ByteBuffer.wrap(bytes));
            } catch (IOException dropped) {
                // The agent may drop a client at once while it is short of memory.
            }
        }
    }

    /** Returns how many of the clients the agent has answered or disconnected. */
    long countTurnedAway() {
        return sockets.stream().filter(StalledClients::isReadable).count();
    }

    private static boolean isReadable(SocketChannel socket) {
        try {
            return socket.read(ByteBuffer.allocate(1)) != 0;
        } catch (IOException reset) {
            return true;
        }
    }

    @Override
    public void close() throws IOException {
        for (SocketChannel socket : sockets) {
            socket.close();
        }
    }
}
