package dev.sluice.upstream.pulsar.client;

import dev.sluice.config.ClusterSettings;
import dev.sluice.config.ConfigException;
import dev.sluice.runtime.Listeners;
import dev.sluice.runtime.Registration;
import dev.sluice.runtime.Supervisor;
import dev.sluice.upstream.Traffic;
import io.netty.channel.ChannelHandler;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.util.HashedWheelTimer;
import io.netty.util.Timer;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.opentelemetry.api.OpenTelemetry;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.pulsar.client.impl.ClientCnx;
import org.apache.pulsar.client.impl.PulsarClientImpl;
import org.apache.pulsar.client.impl.conf.ClientConfigurationData;
import org.apache.pulsar.client.impl.metrics.InstrumentProvider;
import org.jspecify.annotations.Nullable;

/** The I/O thread and the stock client behind a {@link ClusterClient}. The client is made when it is first needed. */
final class ClientResources implements AutoCloseable {
    private final EventLoopGroup group = new NioEventLoopGroup(1, new DefaultThreadFactory("pulsar-io", true));
    final EventLoop loop = group.next();

    private final Registration supervision = Supervisor.global().watch("Thread pulsar-io", loop);
    /** The client's default timer would tick a thousand times a second. */
    private final Timer timer =
            new HashedWheelTimer(new DefaultThreadFactory("pulsar-timer", true), 100, TimeUnit.MILLISECONDS);

    private final ClusterSettings cluster;
    private final Traffic traffic;
    private final ConnectionMonitor monitor;
    private final @Nullable ChannelHandler readHandler;
    private @Nullable PulsarClientImpl stock;

    ClientResources(
            ClusterSettings cluster, Traffic traffic, ConnectionMonitor monitor, @Nullable ChannelHandler readHandler) {
        this.cluster = cluster;
        this.traffic = traffic;
        this.monitor = monitor;
        this.readHandler = readHandler;
        long interval = monitor.checkIntervalMillis();
        var unused = loop.scheduleWithFixedDelay(
                () -> Listeners.runIsolated(monitor::check), interval, interval, TimeUnit.MILLISECONDS);
    }

    /** See {@link ClusterClient#stock}. */
    synchronized PulsarClientImpl stock() {
        if (stock == null) {
            try {
                stock = newStockClient();
            } catch (IOException | ConfigException e) {
                throw PulsarErrors.translate(e);
            }
        }
        return stock;
    }

    private PulsarClientImpl newStockClient() throws IOException {
        ClusterAuthentication login = new ClusterAuthentication(cluster, traffic);
        ClientConfigurationData config = PulsarClientConfig.withCredentials(cluster, login);
        config.setOpenTelemetry(OpenTelemetry.noop());
        InstrumentProvider metrics = new InstrumentProvider(config.getOpenTelemetry());
        Supplier<ClientCnx> newConnection = () -> new BrokerConnection(
                cluster, config, login, metrics, loop, new SocketProgress(traffic, monitor::now), monitor::add);
        PulsarClientImpl client = PulsarClientImpl.builder()
                .conf(config)
                .eventLoopGroup(group)
                .connectionPool(new BrokerPool(metrics, config, group, newConnection, login, readHandler))
                .timer(timer)
                .build();
        if (cluster.credentials().oauth().isPresent()) {
            var unused = loop.scheduleWithFixedDelay(login::renewIfDue, 1, 1, TimeUnit.SECONDS);
        }
        return client;
    }

    /** See {@link ClusterClient#close}. */
    @Override
    public synchronized void close() {
        if (!group.isShuttingDown()) {
            supervision.close();
            loop.execute(monitor::prepareToClose);
            var unused = group.shutdownGracefully(0, 1, TimeUnit.SECONDS).addListener(stopped -> releaseStock());
        }
    }

    private synchronized void releaseStock() {
        timer.stop();
        if (stock != null) {
            var unused = stock.closeAsync();
        }
    }
}
