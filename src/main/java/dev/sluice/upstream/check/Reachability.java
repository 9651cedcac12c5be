package dev.sluice.upstream.check;

import dev.sluice.upstream.Finding;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The result of resolving one server's name and connecting to it.
 *
 * @param connected the address that accepted the connection, or null if none did
 */
record Reachability(List<Finding> findings, @Nullable InetSocketAddress connected) {
    /** @param source the setting that the address comes from */
    static Reachability of(InetSocketAddress server, String source, int timeoutMillis) {
        String host = server.getHostString();
        InetAddress[] addresses;
        try {
            addresses = InetAddress.getAllByName(host);
        } catch (UnknownHostException e) {
            String advice = "Check the spelling in " + source + ", and this device's DNS.";
            return new Reachability(List.of(Finding.failed("name", host + " cannot be resolved", advice)), null);
        }
        String numbers = Stream.of(addresses).map(InetAddress::getHostAddress).collect(Collectors.joining(", "));
        Finding name = Finding.ok("name", host + (numbers.equals(host) ? " needs no lookup" : " is " + numbers));
        String where = host + ":" + server.getPort();
        IOException failure = new IOException("it has no address");
        for (InetAddress address : addresses) {
            InetSocketAddress target = new InetSocketAddress(address, server.getPort());
            try (Socket socket = new Socket()) {
                socket.connect(target, timeoutMillis);
                return new Reachability(List.of(name, Finding.ok("connection", where + " is open")), target);
            } catch (IOException e) {
                failure = e;
            }
        }
        String advice = failure instanceof SocketTimeoutException
                ? "Check this device's link and any firewall on the way, and the address in " + source + "."
                : "Check that the broker is running and can be routed to, and the port in " + source + ".";
        return new Reachability(
                List.of(name, Finding.failed("connection", where + ": " + failure.getMessage(), advice)), null);
    }
}
