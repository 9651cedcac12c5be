package dev.sluice.upstream.pulsar.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.sluice.config.ConfigFile;
import dev.sluice.config.Settings;
import dev.sluice.runtime.Threads;
import dev.sluice.testing.Harness;
import dev.sluice.upstream.Traffic;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.pulsar.common.api.proto.BaseCommand;
import org.apache.pulsar.common.api.proto.MessageMetadata;
import org.apache.pulsar.common.protocol.Commands;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What the client makes of servers that are not healthy brokers. */
class ClusterClientTest {
    private static final long TIMEOUT_MILLIS = 1_000;

    private interface Script {
        void run(Socket socket) throws IOException, InterruptedException;
    }

    private final ServerSocket server =
            Harness.unchecked(() -> new ServerSocket(0, 1, InetAddress.getLoopbackAddress()));
    private final Traffic traffic = new Traffic();
    private ClusterClient client = newClient("pulsar://");

    private ClusterClient newClient(String scheme) {
        String settings = "sluice.cluster.c.request-timeout=%dms\nsluice.cluster.c.servers=%s127.0.0.1:%d"
                .formatted(TIMEOUT_MILLIS, scheme, server.getLocalPort());
        return ClusterClient.forRequests(
                Settings.read(new ConfigFile(null, settings, Map.of()))
                        .clusters()
                        .get("c"),
                traffic);
    }

    @AfterEach
    void close() throws IOException {
        client.close();
        server.close();
    }

    @Test
    void aRefusedConnectionIsNamed() throws IOException {
        server.close();
        assertFails(Scope.LINK, "Connection refused");
    }

    @Test
    void aSilentServerTimesOut() {
        serve(socket -> {});
        assertFails(Scope.LINK, "no answer from 127.0.0.1");
    }

    @Test
    void aTlsAlertIsNotTakenForTheSizeOfAFrame() {
        serve(socket -> socket.getOutputStream().write(new byte[] {21, 3, 3, 0, 2, 2, 80}));
        assertFails(Scope.CLUSTER, "expects TLS");
    }

    @Test
    void anotherProtocolIsNamed() {
        serve(socket -> socket.getOutputStream().write("HTTP/1.1 400 Bad Request\r\n\r\n".getBytes(UTF_8)));
        assertFails(Scope.CLUSTER, "does not answer as a Pulsar broker would");
    }

    @Test
    void aPortWithoutTlsIsNamed() {
        client.close();
        client = newClient("pulsar+ssl://");
        serve(socket -> socket.getOutputStream().write("HTTP/1.1 400 Bad Request\r\n\r\n".getBytes(UTF_8)));
        assertFails(Scope.CLUSTER, "does not answer with TLS");
    }

    @Test
    void aBrokerCannotRaiseTheLimitOnItsOwnFrames() {
        serve(socket -> {
            socket.getOutputStream().write(connected(Integer.MAX_VALUE / 2));
            readFrame(socket);
            socket.getOutputStream().write(new byte[] {0x20, 0, 0, 0});
        });
        assertFails(Scope.CLUSTER, "too large");
    }

    @Test
    void aHugeNumberOfPartitionsIsRefused() {
        serve(socket -> {
            socket.getOutputStream().write(connected(1 << 20));
            ByteBuf request = Unpooled.wrappedBuffer(readFrame(socket));
            BaseCommand command = new BaseCommand();
            command.parseFrom(request, request.readInt());
            long requestId = command.getPartitionMetadata().getRequestId();
            socket.getOutputStream().write(bytes(Commands.newPartitionMetadataResponse(Integer.MAX_VALUE, requestId)));
        });
        assertFails(Scope.TOPIC, "number of partitions");
    }

    @Test
    void anAnswerMayTakeLongerThanTheTimeoutWhileItsBytesKeepArriving() throws Exception {
        byte[] answer = connected(1 << 20);
        serve(socket -> {
            for (byte next : answer) {
                socket.getOutputStream().write(next);
                Thread.sleep(2 * TIMEOUT_MILLIS / answer.length);
            }
        });
        client.call(client::logIn);
        assertThat(traffic.received()).isEqualTo(answer.length);
        assertThat(traffic.sent()).isPositive();
    }

    @Test
    void sizesAndCountsInAnEntryAreChecked() {
        Supplier<MessageMetadata> chunk = () -> new MessageMetadata()
                .setNumChunksFromMsg(2)
                .setChunkId(0)
                .setUuid("u")
                .setTotalChunkMsgSize(1);
        for (MessageMetadata entry : List.of(
                new MessageMetadata().setUncompressedSize(Integer.MAX_VALUE),
                new MessageMetadata().setUncompressedSize(-1),
                new MessageMetadata().setNumMessagesInBatch(Integer.MAX_VALUE),
                chunk.get().setNumChunksFromMsg(Integer.MAX_VALUE),
                chunk.get().setTotalChunkMsgSize(Integer.MAX_VALUE))) {
            assertThatThrownBy(() -> ResponseLimits.checkEntry(entry, 1, ResponseLimits.MAX_BYTES))
                    .hasMessageContaining("the limit is");
        }
    }

    private void assertFails(Scope scope, String reason) {
        UpstreamException failure =
                PulsarErrors.translate(catchThrowable(() -> client.call(() -> client.partitionCount("t"))));
        assertThat(failure.reason()).contains(reason);
        assertThat(failure.scope()).isEqualTo(scope);
    }

    /** Runs the script once the client has sent its first bytes, and then keeps the connection open. */
    private void serve(Script script) {
        Threads.daemon("server", () -> {
                    try (Socket socket = server.accept()) {
                        assertThat(socket.getInputStream().read(new byte[1 << 16]))
                                .isPositive();
                        script.run(socket);
                        socket.getInputStream().transferTo(OutputStream.nullOutputStream());
                    } catch (IOException | InterruptedException closedByTheClient) {
                        // The test has ended.
                    }
                })
                .start();
    }

    private static byte[] readFrame(Socket socket) throws IOException {
        return socket.getInputStream()
                .readNBytes(ByteBuffer.wrap(socket.getInputStream().readNBytes(Integer.BYTES))
                        .getInt());
    }

    private static byte[] connected(int maxMessageSize) {
        return bytes(Commands.newConnected(Commands.getCurrentProtocolVersion(), maxMessageSize, false));
    }

    private static byte[] bytes(ByteBuf frame) {
        byte[] bytes = ByteBufUtil.getBytes(frame);
        frame.release();
        return bytes;
    }
}
