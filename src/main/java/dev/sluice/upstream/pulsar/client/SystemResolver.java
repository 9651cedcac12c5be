package dev.sluice.upstream.pulsar.client;

import dev.sluice.runtime.HostLookup;
import io.netty.resolver.InetNameResolver;
import io.netty.util.concurrent.EventExecutor;
import io.netty.util.concurrent.Promise;
import java.net.InetAddress;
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

    @Override
    protected void doResolveAll(String host, Promise<List<InetAddress>> result) {
        var unused = HostLookup.resolve(host).whenComplete((addresses, error) -> {
            if (error == null) {
                result.trySuccess(addresses);
            } else {
                result.tryFailure(error);
            }
        });
    }
}
