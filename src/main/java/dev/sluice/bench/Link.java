package dev.sluice.bench;

import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A relay on loopback that behaves like a slow, distant link, and can break like one. It ends TCP on both sides, so
 * it shows what the protocols above TCP make of the link, and not what TCP's own slow start and losses add.
 */
public final class Link implements AutoCloseable {
    private static final int PACKET_BYTES = 16 << 10;

    private record Packet(ByteBuffer bytes, long arrivalNanos) {}

    private interface Work {
        void run() throws IOException, InterruptedException;
    }

    private final ServerSocket server = new ServerSocket();
    private final InetSocketAddress target;
    private final long bytesPerSecond;
    private final long oneWayNanos;
    private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
    private final Set<Socket> lost = ConcurrentHashMap.newKeySet();
    private final AtomicLong uplinkFreeAt = new AtomicLong(System.nanoTime());
    private final AtomicLong uplinkBytes = new AtomicLong();
    private final AtomicLong downlinkBytes = new AtomicLong();
    private volatile boolean refusing;
    private volatile boolean silent;

    /** With {@code bytesPerSecond} of 0, the way to the target has no limit. The way back never has. */
    public Link(int port, InetSocketAddress target, long bytesPerSecond, long roundTripMillis) throws IOException {
        this.target = target;
        this.bytesPerSecond = bytesPerSecond;
        this.oneWayNanos = TimeUnit.MILLISECONDS.toNanos(roundTripMillis) / 2;
        server.setReuseAddress(true);
        server.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
        spawn(this::accept);
    }

    public long downlinkBytes() {
        return downlinkBytes.get();
    }

    public long uplinkBytes() {
        return uplinkBytes.get();
    }

    /** Resets all connections, and new ones too. */
    public void cut() {
        refusing = true;
        silent = false;
        sockets.forEach(this::drop);
    }

    /** Lets nothing through, and tells neither end. The connections that it hits stay half open for ever. */
    public void silence() {
        silent = true;
        lost.addAll(sockets);
    }

    /** New connections work again. */
    public void heal() {
        refusing = false;
        silent = false;
    }

    private void accept() throws IOException {
        while (true) {
            Socket near = server.accept();
            Socket far = new Socket();
            sockets.addAll(Set.of(near, far));
            if (silent) {
                lost.addAll(Set.of(near, far));
            }
            spawn(
                    () -> {
                        if (refusing) {
                            return;
                        }
                        far.connect(target);
                        spawn(() -> carry(far, near, false), near, far);
                        carry(near, far, true);
                    },
                    near,
                    far);
        }
    }

    private void carry(Socket from, Socket to, boolean up) throws IOException, InterruptedException {
        BlockingQueue<Packet> underway = new LinkedBlockingQueue<>();
        to.setTcpNoDelay(true);
        Thread arrival = spawn(() -> {
            for (Packet packet = underway.take(); packet.bytes.hasRemaining(); packet = underway.take()) {
                TimeUnit.NANOSECONDS.sleep(packet.arrivalNanos - System.nanoTime());
                if (!lost.contains(to)) {
                    to.getOutputStream().write(packet.bytes.array());
                }
            }
        });
        try {
            InputStream in = from.getInputStream();
            byte[] buffer = new byte[PACKET_BYTES];
            for (int length = in.read(buffer); length > 0; length = in.read(buffer)) {
                downlinkBytes.addAndGet(up ? 0 : length);
                long sentAt = up ? transmit(length) : System.nanoTime();
                underway.add(new Packet(ByteBuffer.wrap(Arrays.copyOf(buffer, length)), sentAt + oneWayNanos));
            }
        } finally {
            underway.add(new Packet(ByteBuffer.allocate(0), 0));
            arrival.join();
        }
    }

    /** Waits until the uplink, which all connections share, is nearly free, and gives the time when these bytes are out. */
    private long transmit(int bytes) throws InterruptedException {
        uplinkBytes.addAndGet(bytes);
        long duration = bytesPerSecond == 0 ? 0 : bytes * 1_000_000_000L / bytesPerSecond;
        long sentAt = uplinkFreeAt.updateAndGet(free -> Math.max(free, System.nanoTime()) + duration);
        TimeUnit.NANOSECONDS.sleep(sentAt - System.nanoTime() - TimeUnit.MILLISECONDS.toNanos(20));
        return sentAt;
    }

    /** Runs the work, and drops the sockets when it ends, for whatever reason. */
    private Thread spawn(Work work, Socket... ends) {
        Thread thread = new Thread(
                () -> {
                    try {
                        work.run();
                    } catch (IOException | InterruptedException expected) {
                        // A closed socket is how every one of these threads ends.
                    }
                    Arrays.stream(ends).filter(end -> !lost.contains(end)).forEach(this::drop);
                },
                "sluice-bench-link");
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    private void drop(Socket socket) {
        sockets.remove(socket);
        lost.remove(socket);
        try {
            socket.close();
        } catch (IOException expected) {
            // It is gone either way.
        }
    }

    @Override
    public void close() throws IOException {
        server.close();
        cut();
    }
}
