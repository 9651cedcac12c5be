package dev.sluice.forward;

import org.jspecify.annotations.Nullable;

/** The place of one of a cluster's two connections, which is empty while that is closed. */
final class Slot {
    final boolean forSuspects;

    @Nullable
    Channel channel;

    Slot(boolean forSuspects) {
        this.forSuspects = forSuspects;
    }

    long bytesInFlight() {
        return channel == null ? 0 : channel.bytesInFlight();
    }
}
