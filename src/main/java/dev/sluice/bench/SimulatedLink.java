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
 * A TCP relay on loopback that simulates a slow link with a long round trip, and its outages. The relay terminates TCP
 * on both sides, so it shows how the protocols above TCP cope, but not the effects of TCP's slow start or of packet
 * loss.
 */
public final class SimulatedLink implements AutoCloseable {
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
    private final Set<Socket> halfOpen = ConcurrentHashMap.newKeySet();
    private final AtomicLong uplinkFreeAtNanos = new AtomicLong(System.nanoTime());
    private final AtomicLong uplinkBytes = new AtomicLong();
    private final AtomicLong downlinkBytes = new AtomicLong();
    private volatile boolean refusing;
    private volatile boolean silent;

    /** Only the direction to the target is limited, and not even that if {@code bytesPerSecond} is 0. */
    public SimulatedLink(int port, InetSocketAddress target, long bytesPerSecond, long roundTripMillis)
            throws IOException {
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

    /** Drops all traffic without telling either end. The affected connections stay half open for ever. */
    public void silence() {
        silent = true;
        halfOpen.addAll(sockets);
    }

    /** New connections work again. */
    public void heal() {
        refusing = false;
        silent = false;
    }

    private void accept() throws IOException {
        while (true) {
            Socket client = server.accept();
            Socket upstream = new Socket();
            sockets.addAll(Set.of(client, upstream));
            if (silent) {
                halfOpen.addAll(Set.of(client, upstream));
            }
            spawn(
                    () -> {
                        if (refusing) {
                            return;
                        }
                        upstream.connect(target);
                        spawn(() -> relay(upstream, client, false), client, upstream);
                        relay(client, upstream, true);
                    },
                    client,
                    upstream);
        }
    }

    private void relay(Socket from, Socket to, boolean up) throws IOException, InterruptedException {
        BlockingQueue<Packet> inFlight = new LinkedBlockingQueue<>();
        to.setTcpNoDelay(true);
        Thread arrival = spawn(() -> {
            for (Packet packet = inFlight.take(); packet.bytes.hasRemaining(); packet = inFlight.take()) {
                TimeUnit.NANOSECONDS.sleep(packet.arrivalNanos - System.nanoTime());
                if (!halfOpen.contains(to)) {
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
                inFlight.add(new Packet(ByteBuffer.wrap(Arrays.copyOf(buffer, length)), sentAt + oneWayNanos));
            }
        } finally {
            inFlight.add(new Packet(ByteBuffer.allocate(0), 0));
            arrival.join();
        }
    }

    /**
     * Waits until the uplink, which all connections share, is nearly free. Returns the time at which these bytes will
     * have been sent.
     */
    private long transmit(int bytes) throws InterruptedException {
        uplinkBytes.addAndGet(bytes);
        long duration = bytesPerSecond == 0 ? 0 : bytes * 1_000_000_000L / bytesPerSecond;
        long sentAt = uplinkFreeAtNanos.updateAndGet(free -> Math.max(free, System.nanoTime()) + duration);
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
                    Arrays.stream(ends).filter(end -> !halfOpen.contains(end)).forEach(this::drop);
                },
                "sluice-bench-link");
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    private void drop(Socket socket) {
        sockets.remove(socket);
        halfOpen.remove(socket);
        try {
            socket.close();
        } catch (IOException expected) {
            // The socket is not used again in any case.
        }
    }

    @Override
    public void close() throws IOException {
        server.close();
        cut();
    }
}
