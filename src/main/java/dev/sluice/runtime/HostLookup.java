package dev.sluice.runtime;

import io.netty.util.NetUtil;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.security.Security;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Resolves host names with the system's resolver, as other programs on the device do, without blocking the caller. */
public final class HostLookup {
    /** A resolver that hangs then holds one thread for each name, however many connections wait for it. */
    private static final Map<String, CompletableFuture<List<InetAddress>>> RUNNING = new ConcurrentHashMap<>();

    private HostLookup() {}

    /**
     * Makes each lookup ask the system. The JDK would remember an address for 30 seconds and a failure for 10, whatever
     * the name's own TTL. Must be called before the first lookup.
     */
    public static void disableCache() {
        Security.setProperty("networkaddress.cache.ttl", "0");
        Security.setProperty("networkaddress.cache.negative.ttl", "0");
    }

    /** Completes with at least one address, or fails with an {@link UnknownHostException}. */
    public static CompletableFuture<List<InetAddress>> resolve(String host) {
        CompletableFuture<List<InetAddress>> result = new CompletableFuture<>();
        CompletableFuture<List<InetAddress>> running = RUNNING.putIfAbsent(host, result);
        if (running != null) {
            return running;
        }
        if (NetUtil.isValidIpV4Address(host) || NetUtil.isValidIpV6Address(host)) {
            lookUp(host, result);
        } else {
            Threads.daemon("sluice-resolver", () -> lookUp(host, result)).start();
        }
        return result;
    }

    private static void lookUp(String host, CompletableFuture<List<InetAddress>> result) {
        try {
            List<InetAddress> addresses = new ArrayList<>();
            try {
                for (InetAddress address : InetAddress.getAllByName(host)) {
                    addresses.add(named(host, address));
                }
            } finally {
                RUNNING.remove(host);
            }
            result.complete(addresses);
        } catch (UnknownHostException | RuntimeException | OutOfMemoryError e) {
            result.completeExceptionally(e);
        }
    }

    /** TLS and SASL ask for the address's name, which for a literal address would come from a reverse lookup. */
    private static InetAddress named(String host, InetAddress address) throws UnknownHostException {
        return address instanceof Inet6Address v6 && v6.getScopeId() != 0
                ? Inet6Address.getByAddress(host, address.getAddress(), v6.getScopeId())
                : InetAddress.getByAddress(host, address.getAddress());
    }
}
