package dev.sluice.testing;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;

/**
 * Free loopback ports. They lie below the ephemeral range, so that no outgoing connection takes one while an agent
 * restarts.
 */
public final class Ports {
    private static int next = ThreadLocalRandom.current().nextInt(10_000, 28_000);

    private Ports() {}

    /** Reserves consecutive ports, and returns the first. */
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
