package dev.sluice.compare.load;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * A blocking socket on loopback, for protocols made of lines and length-prefixed bytes. Every load that uses no client
 * library runs on it.
 */
public final class Connection implements Closeable {
    private static final int READ_TIMEOUT_MILLIS = 60_000;

    public interface Step {
        void run(Connection connection) throws IOException;
    }

    public interface Exchange {
        void run(Connection connection, int index) throws IOException;
    }

    public final OutputStream out;
    private final Socket socket;
    private final InputStream in;
    private final byte[] buffer = new byte[64 << 10];
    private int position;
    private int limit;

    public Connection(int port) throws IOException {
        socket = new Socket(InetAddress.getLoopbackAddress(), port);
        socket.setTcpNoDelay(true);
        socket.setSoTimeout(READ_TIMEOUT_MILLIS);
        in = socket.getInputStream();
        out = socket.getOutputStream();
    }

    /** Distributes the exchanges over connections, each with a thread and one exchange in flight. */
    public static Load inParallel(int port, int connections, Step handshake, int exchanges, Exchange exchange)
            throws IOException {
        List<Connection> all = new ArrayList<>();
        List<Callable<Void>> senders = new ArrayList<>();
        AtomicInteger next = new AtomicInteger();
        while (all.size() < connections) {
            Connection connection = new Connection(port);
            all.add(connection);
            handshake.run(connection);
            senders.add(() -> {
                for (int i = next.getAndIncrement(); i < exchanges; i = next.getAndIncrement()) {
                    exchange.run(connection, i);
                }
                return null;
            });
        }
        ExecutorService threads = Executors.newFixedThreadPool(connections);
        Load load = () -> {
            for (Future<Void> sender : threads.invokeAll(senders)) {
                sender.get();
            }
        };
        return load.closing(() -> {
            threads.shutdownNow();
            for (Connection connection : all) {
                connection.close();
            }
        });
    }

    /** For servers that acknowledge each message: writes the next batch as soon as the window has room for it. */
    public Load pipelined(Batches batches, int inFlight, Step readAck) {
        return () -> {
            int acknowledged = 0;
            for (int batch = 0; batch < batches.count(); batch++) {
                for (; batches.messagesThrough(batch) - acknowledged > inFlight; acknowledged++) {
                    readAck.run(this);
                }
                out.write(batches.get(batch));
            }
            for (; acknowledged < batches.messagesThrough(batches.count()); acknowledged++) {
                readAck.run(this);
            }
        };
    }

    public void write(String text) throws IOException {
        out.write(text.getBytes(ISO_8859_1));
    }

    /** Reads the next line, and returns it without its line ending. */
    public String line() throws IOException {
        int length = 0;
        while (true) {
            if (position + length == limit) {
                fill();
            }
            if (buffer[position + length] == '\n') {
                int end = length > 0 && buffer[position + length - 1] == '\r' ? length - 1 : length;
                String line = new String(buffer, position, end, ISO_8859_1);
                position += length + 1;
                return line;
            }
            length++;
        }
    }

    public byte[] bytes(int count) throws IOException {
        byte[] bytes = new byte[count];
        int buffered = Math.min(count, limit - position);
        System.arraycopy(buffer, position, bytes, 0, buffered);
        position += buffered;
        if (in.readNBytes(bytes, buffered, count - buffered) < count - buffered) {
            throw new EOFException("the server hung up");
        }
        return bytes;
    }

    private void fill() throws IOException {
        System.arraycopy(buffer, position, buffer, 0, limit - position);
        limit -= position;
        position = 0;
        int read = in.read(buffer, limit, buffer.length - limit);
        if (read <= 0) {
            throw new EOFException("the server hung up, or sent an endless line");
        }
        limit += read;
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
