package dev.sluice.upstream.login;

import dev.sluice.runtime.Threads;
import dev.sluice.upstream.Traffic;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.util.concurrent.CompletableFuture;

/**
 * Finds out why a server has closed a connection without answering the TLS handshake. A broker's port without TLS does
 * that, but so does a proxy whose broker is down. Only the first answers a request in plain text.
 */
public final class PlainTextProbe {
    /** Both protocols start a response with its size. A TLS alert or a line of text reads as a far larger one. */
    private static final int MAX_RESPONSE_BYTES = 1 << 20;

    private PlainTextProbe() {}

    /**
     * Sends a request on a new connection, and completes with whether a response begins. Never fails.
     *
     * @param request needs no login, and must tell nothing about the agent
     */
    public static CompletableFuture<Boolean> answers(
            InetSocketAddress server, byte[] request, long timeoutMillis, Traffic traffic) {
        return CompletableFuture.supplyAsync(
                () -> {
                    try (Socket socket = new Socket(Proxy.NO_PROXY)) {
                        socket.connect(server, (int) timeoutMillis);
                        socket.setSoTimeout((int) timeoutMillis);
                        socket.getOutputStream().write(request);
                        traffic.addSent(request.length);
                        int size = new DataInputStream(socket.getInputStream()).readInt();
                        traffic.addReceived(Integer.BYTES);
                        return size > 0 && size <= MAX_RESPONSE_BYTES;
                    } catch (IOException noAnswer) {
                        return false;
                    }
                },
                task -> Threads.daemon("sluice-probe", task).start());
    }
}
