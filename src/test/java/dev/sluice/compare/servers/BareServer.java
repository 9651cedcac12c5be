package dev.sluice.compare.servers;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.compare.load.Connection;
import dev.sluice.compare.load.Http;
import dev.sluice.compare.load.Workload;
import dev.sluice.compare.measure.Measurements;
import dev.sluice.compare.measure.Metric;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.concurrent.CompletableFuture;

/** A baseline for a synced response: one thread appends each request without parsing it, syncs, and responds. */
public final class BareServer {
    private static final byte[] ANSWER = "HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n".getBytes(US_ASCII);

    private BareServer() {}

    public static Measurements singles(Workload workload) throws Exception {
        byte[] request = Http.request("POST", "/v1/topics/" + workload.topic(0), workload.value(0));
        int warmUp = workload.warmUp().messages;
        Path file = Files.createTempFile(Path.of("target"), "bare", ".log");
        try (ServerSocketChannel server =
                        ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
                Connection sender = new Connection(server.socket().getLocalPort());
                SocketChannel socket = server.accept();
                FileChannel log =
                        FileChannel.open(file, StandardOpenOption.WRITE, StandardOpenOption.DELETE_ON_CLOSE)) {
            var unused = CompletableFuture.runAsync(
                    () -> serve(socket, log, request.length), task -> new Thread(task).start());
            send(sender, request, warmUp);
            long start = System.nanoTime();
            send(sender, request, workload.messages);
            double rate = workload.messages * 1e9 / (System.nanoTime() - start);
            assertThat(log.size()).isEqualTo((long) request.length * (warmUp + workload.messages));
            return new Measurements().with(Metric.RATE, rate);
        }
    }

    private static void send(Connection sender, byte[] request, int times) throws IOException {
        for (int i = 0; i < times; i++) {
            Http.exchange(sender, request);
        }
    }

    private static void serve(SocketChannel socket, FileChannel log, int requestBytes) {
        ByteBuffer request = ByteBuffer.allocateDirect(requestBytes);
        try {
            while (socket.read(request) >= 0) {
                if (!request.hasRemaining()) {
                    log.write(request.flip());
                    log.force(false);
                    socket.write(ByteBuffer.wrap(ANSWER));
                    request.clear();
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
