package dev.sluice.forward;

import dev.sluice.store.log.Lanes;
import dev.sluice.upstream.OutboundBatch;
import dev.sluice.upstream.UpstreamException;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The dispatcher's only access to the clock, the store and the network. No call blocks on the network. Callbacks run
 * later, on the dispatcher's thread.
 */
interface DispatcherIo {
    long now();

    /**
     * Reads the range that follows the lane's sent position. With a {@code maxBytes} of 0, the range covers only
     * messages that need no sending.
     */
    LaneRange read(Lane lane, long maxBytes);

    /** Opens a connection, and raises its demand whenever the connector requests more batches. */
    void open(ConnectionState connection);

    /** Sends a batch. {@code outcome} receives null for an ack, or the failure for a nack. */
    void send(ConnectionState connection, OutboundBatch outbound, Consumer<@Nullable UpstreamException> outcome);

    void close(ConnectionState connection);

    /** Syncs the cursors, then tells {@code done} whether that succeeded. */
    void save(List<Lanes.Progress> progress, Consumer<Boolean> done);

    long wireBytes();

    /** Returns what is left of the cluster's monthly budget, or {@link Long#MAX_VALUE}. */
    long budgetBytesLeft();
}
