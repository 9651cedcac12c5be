package dev.sluice.forward;

import dev.sluice.store.Lanes;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** All that the dispatcher does. No call blocks on the network, and callbacks come later, on the dispatcher's thread. */
interface World {
    long now();

    /** Reads on from what the lane has sent. With {@code maxBytes} of 0 it passes only what needs no sending. */
    Stretch read(Lane lane, long maxBytes);

    /** Connects, and raises the channel's demand whenever the connector asks for more. */
    void open(Channel channel);

    /** The outcome is null for an ack. */
    void send(Channel channel, Parcel parcel, Consumer<@Nullable Fault> outcome);

    void close(Channel channel);

    /** Syncs the cursors, and then says whether that worked. */
    void save(List<Lanes.Progress> progress, Consumer<Boolean> done);

    long wireBytes();
}
