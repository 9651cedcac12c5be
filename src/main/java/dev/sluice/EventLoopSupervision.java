package dev.sluice;

import dev.sluice.runtime.Registration;
import dev.sluice.runtime.Supervisor;
import dev.sluice.server.CloseOnShutdown;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.channel.SingleThreadEventLoop;
import io.netty.util.concurrent.EventExecutor;
import io.quarkus.runtime.ApplicationLifecycleManager;
import io.vertx.core.Vertx;
import io.vertx.core.impl.VertxInternal;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Puts Vert.x's event loops, workers, timers and listening sockets under the {@link Supervisor}. */
final class EventLoopSupervision implements AutoCloseable {
    private final Supervisor supervisor;
    private final List<Registration> watches = new ArrayList<>();
    private final EventLoop acceptor;

    EventLoopSupervision(Vertx vertx, Supervisor supervisor) {
        this.supervisor = supervisor;
        VertxInternal internal = (VertxInternal) vertx;
        acceptor = internal.getAcceptorEventLoopGroup().next();
        // Vert.x catches what a handler or a timer throws, and a periodic timer then continues.
        vertx.exceptionHandler(error -> supervisor.report("A task of an event loop", error));
        watches.add(supervisor.watch("The thread that accepts connections", acceptor));
        watches.add(
                supervisor.watch("The pool of workers", internal.getWorkerPool().executor()));
        for (EventExecutor loop : internal.getEventLoopGroup()) {
            watches.add(supervisor.watch("An event loop", loop));
        }
    }

    /** Runs the action for each listening socket, on the thread that accepts. Call it once all ports are open. */
    void forEachPort(Consumer<Channel> action) {
        acceptor.execute(() ->
                ((SingleThreadEventLoop) acceptor).registeredChannelsIterator().forEachRemaining(action));
    }

    /** Lets the socket close at a shutdown, and exits if it closes earlier. Netty closes a listening socket if an accept fails for lack of memory. */
    void watchPort(Channel port) {
        port.pipeline().addFirst(new CloseOnShutdown(ApplicationLifecycleManager::isVmShuttingDown));
        String reason = "the listener on " + port.localAddress() + " has closed";
        var unused = port.closeFuture().addListener(closed -> {
            if (!ApplicationLifecycleManager.isVmShuttingDown()) {
                supervisor.exit(reason, null);
            }
        });
    }

    @Override
    public void close() {
        watches.forEach(Registration::close);
    }
}
