package dev.sluice.upstream.pulsar.client;

import dev.sluice.runtime.Threads;
import io.netty.resolver.InetNameResolver;
import io.netty.util.concurrent.EventExecutor;
import io.netty.util.concurrent.Promise;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.List;

/**
 * Resolves names as other programs on the device do. The client's own resolver reads the hosts file only once, knows no
 * mDNS, and falls back to a public server.
 */
final class SystemResolver extends InetNameResolver {
    SystemResolver(EventExecutor executor) {
        super(executor);
    }

    @Override
    protected void doResolve(String host, Promise<InetAddress> result) {
        throw new UnsupportedOperationException("the client always asks for all addresses");
    }

    /** The system's resolver blocks, so each query has its own thread. */
    @Override
    protected void doResolveAll(String host, Promise<List<InetAddress>> result) {
        Threads.daemon("pulsar-resolver", () -> {
                    try {
                        List<InetAddress> addresses = new ArrayList<>();
                        for (InetAddress address : InetAddress.getAllByName(host)) {
                            addresses.add(named(host, address));
                        }
                        result.trySuccess(addresses);
                    } catch (UnknownHostException | RuntimeException e) {
                        result.tryFailure(e);
                    }
                })
                .start();
    }

    /** TLS verifies the address's name, which for a literal address would otherwise come from a reverse lookup. */
    private static InetAddress named(String host, InetAddress address) throws UnknownHostException {
        return address instanceof Inet6Address v6 && v6.getScopeId() != 0
                ? Inet6Address.getByAddress(host, address.getAddress(), v6.getScopeId())
                : InetAddress.getByAddress(host, address.getAddress());
    }
}
