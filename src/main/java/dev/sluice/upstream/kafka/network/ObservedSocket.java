package dev.sluice.upstream.kafka.network;

import java.io.IOException;
import java.net.Socket;
import java.net.SocketAddress;
import java.net.SocketOption;
import java.nio.ByteBuffer;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A socket as Kafka's transport layers see it, which reports what happens on the real one. Kafka's selector hides why a
 * connection failed, and does not count the bytes of TLS.
 */
final class ObservedSocket extends SocketChannel {
    /** The JDK copies each write into a native buffer of that size, and keeps the buffer. */
    private static final int MAX_TRANSFER_BYTES = 128 << 10;

    private final SocketChannel socket;
    private final ConnectionProgress progress;

    private ObservedSocket(SocketChannel socket, ConnectionProgress progress) {
        super(socket.provider());
        this.socket = socket;
        this.progress = progress;
    }

    /** Returns a key that acts as the given one, except that its channel is observed. */
    static SelectionKey observe(SelectionKey key, ConnectionProgress progress) {
        return new ObservedKey(key, new ObservedSocket((SocketChannel) key.channel(), progress));
    }

    @Override
    public boolean finishConnect() throws IOException {
        try {
            boolean connected = socket.finishConnect();
            if (connected) {
                progress.connected();
            }
            return connected;
        } catch (IOException e) {
            throw progress.failed(e);
        }
    }

    @Override
    public int read(ByteBuffer target) throws IOException {
        int limit = target.limit();
        try {
            int bytes = socket.read(target.limit(Math.min(limit, target.position() + MAX_TRANSFER_BYTES)));
            progress.read(bytes);
            return bytes;
        } catch (IOException e) {
            throw progress.failed(e);
        } finally {
            target.limit(limit);
        }
    }

    @Override
    public long read(ByteBuffer[] targets, int offset, int length) throws IOException {
        throw new UnsupportedOperationException("Kafka's client reads into one buffer");
    }

    @Override
    public int write(ByteBuffer source) throws IOException {
        return (int) write(new ByteBuffer[] {source}, 0, 1);
    }

    @Override
    public long write(ByteBuffer[] sources, int offset, int length) throws IOException {
        long total = 0;
        long bytes;
        do {
            bytes = writeOnce(sources, offset, length);
            total += bytes;
        } while (bytes == MAX_TRANSFER_BYTES);
        return total;
    }

    private long writeOnce(ByteBuffer[] sources, int offset, int length) throws IOException {
        int end = offset;
        long offered = 0;
        while (end < offset + length && offered < MAX_TRANSFER_BYTES) {
            offered += sources[end++].remaining();
        }
        if (offered == 0) {
            return 0;
        }
        ByteBuffer last = sources[end - 1];
        int limit = last.limit();
        int excess = (int) Math.max(0, offered - MAX_TRANSFER_BYTES);
        try {
            last.limit(limit - excess);
            long bytes = socket.write(sources, offset, end - offset);
            progress.written(bytes, offered - excess);
            return bytes;
        } catch (IOException e) {
            throw progress.failed(e);
        } finally {
            last.limit(limit);
        }
    }

    @Override
    protected void implCloseSelectableChannel() throws IOException {
        socket.close();
    }

    @Override
    protected void implConfigureBlocking(boolean block) throws IOException {
        socket.configureBlocking(block);
    }

    @Override
    public SocketChannel bind(SocketAddress local) throws IOException {
        return socket.bind(local);
    }

    @Override
    public <T> SocketChannel setOption(SocketOption<T> name, T value) throws IOException {
        return socket.setOption(name, value);
    }

    @Override
    public <T> T getOption(SocketOption<T> name) throws IOException {
        return socket.getOption(name);
    }

    @Override
    public Set<SocketOption<?>> supportedOptions() {
        return socket.supportedOptions();
    }

    @Override
    public SocketChannel shutdownInput() throws IOException {
        return socket.shutdownInput();
    }

    @Override
    public SocketChannel shutdownOutput() throws IOException {
        return socket.shutdownOutput();
    }

    @Override
    public Socket socket() {
        return socket.socket();
    }

    @Override
    public boolean isConnected() {
        return socket.isConnected();
    }

    @Override
    public boolean isConnectionPending() {
        return socket.isConnectionPending();
    }

    @Override
    public boolean connect(SocketAddress remote) throws IOException {
        return socket.connect(remote);
    }

    @Override
    public SocketAddress getRemoteAddress() throws IOException {
        return socket.getRemoteAddress();
    }

    @Override
    public SocketAddress getLocalAddress() throws IOException {
        return socket.getLocalAddress();
    }

    /** Equal to the real key, because Kafka's selector keeps real keys in sets and removes them by this one. */
    private static final class ObservedKey extends SelectionKey {
        private final SelectionKey key;
        private final ObservedSocket channel;

        ObservedKey(SelectionKey key, ObservedSocket channel) {
            this.key = key;
            this.channel = channel;
        }

        @Override
        public SelectableChannel channel() {
            return channel;
        }

        @Override
        public Selector selector() {
            return key.selector();
        }

        @Override
        public boolean isValid() {
            return key.isValid();
        }

        /** Kafka's selector cancels the key before it closes the socket. */
        @Override
        public void cancel() {
            if (key.isValid()) {
                channel.progress.closing(channel.socket);
            }
            key.cancel();
        }

        @Override
        public int interestOps() {
            return key.interestOps();
        }

        @Override
        public SelectionKey interestOps(int ops) {
            key.interestOps(ops);
            return this;
        }

        @Override
        public int readyOps() {
            return key.readyOps();
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other == this || other == key;
        }

        @Override
        public int hashCode() {
            return key.hashCode();
        }
    }
}
