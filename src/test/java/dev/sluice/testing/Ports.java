package dev.sluice.testing;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;

/** Free loopback ports, from below the range of outgoing connections so that one stays free across a restart. */
public final class Ports {
    private static int next = ThreadLocalRandom.current().nextInt(10_000, 28_000);

    private Ports() {}

    /** The first of so many ports in a row. */
    public static synchronized int take(int count) {
        while (!IntStream.range(next, next + count).allMatch(Ports::isFree)) {
            next++;
        }
        next += count;
        return next - count;
    }

    private static boolean isFree(int port) {
        try (ServerSocket socket = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
            return socket.isBound();
        } catch (IOException taken) {
            return false;
        }
    }
}
