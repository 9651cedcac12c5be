package dev.sluice.server.mqtt;

import dev.sluice.monitor.format.Units;
import dev.sluice.store.Store;
import dev.sluice.store.state.MqttInboundStore;
import io.netty.channel.EventLoop;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import org.jboss.logging.Logger;

/**
 * Keeps on disk how many messages at QoS 0 wait in memory for a full store. Nobody sends those again, so the next start
 * counts them as dropped, whether this run ends in a stop or in a crash. Confined to the event loop.
 */
final class WaitingCount {
    private static final Logger LOG = Logger.getLogger(WaitingCount.class);
    private static final long INTERVAL_MILLIS = 500;

    private final EventLoop eventLoop;
    private final Store store;
    private final LongSupplier count;
    private long saved;
    private boolean isSaving;
    private boolean isClosed;
    private boolean hasLogged;

    WaitingCount(EventLoop eventLoop, Store store, LongSupplier count) {
        this.eventLoop = eventLoop;
        this.store = store;
        this.count = count;
    }

    /** Call this while a client waits. The count is then saved at intervals, until it is 0. */
    void saveSoon() {
        if (!isSaving) {
            isSaving = true;
            var unused = eventLoop.schedule(this::save, INTERVAL_MILLIS, TimeUnit.MILLISECONDS);
        }
    }

    private void save() {
        if (isClosed) {
            return;
        }
        long waiting = count.getAsLong();
        var unused = write(waiting).whenCompleteAsync((done, error) -> onWritten(waiting, error == null), eventLoop);
    }

    private CompletableFuture<?> write(long waiting) {
        return waiting == saved
                ? CompletableFuture.completedFuture(true)
                : store.update(commit -> MqttInboundStore.putWaitingAtQos0(commit, waiting));
    }

    private void onWritten(long waiting, boolean isSynced) {
        if (waiting > 0 && !hasLogged) {
            hasLogged = true;
            LOG.warnf(
                    "The store has no room for %s at QoS 0, which a stop or a crash would drop",
                    Units.count(waiting, "MQTT message"));
        }
        saved = isSynced ? waiting : -1;
        isSaving = false;
        if (saved != 0) {
            saveSoon();
        }
    }

    /** Saves the last count, once the connections are closed. The future completes also if the store has failed. */
    CompletableFuture<?> close() {
        isClosed = true;
        long lost = count.getAsLong();
        if (lost > 0) {
            LOG.warnf("The stop drops %s at QoS 0, for which the store had no room", Units.count(lost, "MQTT message"));
        }
        // Another count may be on its way to the disk.
        saved = isSaving ? -1 : saved;
        return write(lost).handle((done, error) -> true);
    }
}
