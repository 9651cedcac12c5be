package dev.sluice.upstream.kafka.network;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.security.Principal;
import java.util.function.IntConsumer;
import org.apache.kafka.common.network.TransportLayer;

/**
 * The transport that Kafka's SASL client reads from. That client allocates whatever size a frame claims to have, so
 * this class checks each size first. The client reads a size, and nothing else, into a buffer of four bytes.
 */
record FrameCheckingTransport(TransportLayer transport, IntConsumer checkSize) implements TransportLayer {
    @Override
    public int read(ByteBuffer target) throws IOException {
        int bytes = transport.read(target);
        if (target.capacity() == Integer.BYTES && !target.hasRemaining()) {
            checkSize.accept(target.getInt(0));
        }
        return bytes;
    }

    @Override
    public long read(ByteBuffer[] targets, int offset, int length) throws IOException {
        return transport.read(targets, offset, length);
    }

    @Override
    public long read(ByteBuffer[] targets) throws IOException {
        return transport.read(targets);
    }

    @Override
    public int write(ByteBuffer source) throws IOException {
        return transport.write(source);
    }

    @Override
    public long write(ByteBuffer[] sources, int offset, int length) throws IOException {
        return transport.write(sources, offset, length);
    }

    @Override
    public long write(ByteBuffer[] sources) throws IOException {
        return transport.write(sources);
    }

    @Override
    public boolean hasPendingWrites() {
        return transport.hasPendingWrites();
    }

    @Override
    public long transferFrom(FileChannel file, long position, long count) throws IOException {
        return transport.transferFrom(file, position, count);
    }

    @Override
    public boolean ready() {
        return transport.ready();
    }

    @Override
    public boolean finishConnect() throws IOException {
        return transport.finishConnect();
    }

    @Override
    public void disconnect() {
        transport.disconnect();
    }

    @Override
    public boolean isConnected() {
        return transport.isConnected();
    }

    @Override
    public SocketChannel socketChannel() {
        return transport.socketChannel();
    }

    @Override
    public SelectionKey selectionKey() {
        return transport.selectionKey();
    }

    @Override
    public void handshake() throws IOException {
        transport.handshake();
    }

    @Override
    public Principal peerPrincipal() throws IOException {
        return transport.peerPrincipal();
    }

    @Override
    public void addInterestOps(int ops) {
        transport.addInterestOps(ops);
    }

    @Override
    public void removeInterestOps(int ops) {
        transport.removeInterestOps(ops);
    }

    @Override
    public boolean isMute() {
        return transport.isMute();
    }

    @Override
    public boolean hasBytesBuffered() {
        return transport.hasBytesBuffered();
    }

    @Override
    public boolean isOpen() {
        return transport.isOpen();
    }

    @Override
    public void close() throws IOException {
        transport.close();
    }
}
