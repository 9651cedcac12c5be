package dev.sluice.testing;

import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.MemoryRecords;
import org.apache.kafka.common.record.RecordBatch;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.ProduceRequest;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.requests.RequestUtils;
import org.apache.kafka.common.requests.ResponseHeader;

/**
 * A proxy that understands Kafka's requests, so that a test can make a real broker behave like another kind of broker.
 * As a broker does, it handles the requests of one connection one after the other.
 */
public final class KafkaProxy implements AutoCloseable {
    public interface Handler {
        /** Returns the response, or null to close the connection without one. */
        byte[] handle(Request request) throws IOException;
    }

    /** A client's request, which the handler either forwards or answers itself. */
    public static final class Request {
        public final AbstractRequest body;
        private final RequestHeader header;
        private final byte[] frame;
        private final Socket broker;

        private Request(byte[] frame, Socket broker) {
            ByteBuffer bytes = ByteBuffer.wrap(frame);
            this.header = RequestHeader.parse(bytes);
            this.body = AbstractRequest.parseRequest(
                            header.apiKey(), header.apiVersion(), new ByteBufferAccessor(bytes))
                    .request;
            this.frame = frame;
            this.broker = broker;
        }

        public ApiKeys api() {
            return header.apiKey();
        }

        public int size() {
            return frame.length;
        }

        /** Returns the record batches of a Produce request, and none for any other request. */
        public List<RecordBatch> batches() {
            List<RecordBatch> batches = new ArrayList<>();
            if (body instanceof ProduceRequest produce) {
                produce.data()
                        .topicData()
                        .forEach(topic -> topic.partitionData()
                                .forEach(partition -> ((MemoryRecords) partition.records())
                                        .batches()
                                        .forEach(batches::add)));
            }
            return batches;
        }

        /** Returns the broker's response. */
        public byte[] forward() throws IOException {
            write(broker, frame);
            return read(broker);
        }

        /** Returns a response that has the error for everything in the request. */
        public byte[] refuse(Errors error) {
            ResponseHeader response = header.toResponseHeader();
            return RequestUtils.serialize(
                            response.data(),
                            response.headerVersion(),
                            body.getErrorResponse(error.exception()).data(),
                            header.apiVersion())
                    .array();
        }
    }

    private final ServerSocket server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Upstream.Tunnel tunnel;
    private final Handler handler;

    public KafkaProxy(KafkaBroker broker, Handler handler) throws IOException, InterruptedException {
        this.handler = handler;
        this.tunnel = broker.new Tunnel(0, 0, (InetSocketAddress) server.getLocalSocketAddress());
        threads.execute(this::accept);
    }

    /** Returns the settings of a cluster that is reached through the proxy. */
    public List<String> cluster(String name, String... more) {
        return tunnel.cluster(name, more);
    }

    private void accept() {
        try {
            while (true) {
                Socket client = server.accept();
                threads.execute(() -> serve(client));
            }
        } catch (IOException expected) {
            // The proxy has been closed.
        }
    }

    private void serve(Socket client) {
        try (client;
                Socket broker = new Socket()) {
            broker.connect(tunnel.target());
            while (true) {
                byte[] response = handler.handle(new Request(read(client), broker));
                if (response == null) {
                    return;
                }
                write(client, response);
            }
        } catch (IOException expected) {
            // One of the two ends has closed the connection.
        }
    }

    private static byte[] read(Socket socket) throws IOException {
        DataInputStream in = new DataInputStream(socket.getInputStream());
        byte[] frame = new byte[in.readInt()];
        in.readFully(frame);
        return frame;
    }

    private static void write(Socket socket, byte[] frame) throws IOException {
        socket.getOutputStream()
                .write(ByteBuffer.allocate(Integer.BYTES + frame.length)
                        .putInt(frame.length)
                        .put(frame)
                        .array());
    }

    @Override
    public void close() throws IOException {
        tunnel.close();
        server.close();
        threads.shutdown();
    }
}
