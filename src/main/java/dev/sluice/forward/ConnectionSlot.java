package dev.sluice.forward;

import org.jspecify.annotations.Nullable;

/** Holds one of a cluster's two connections, or null while that connection is closed. */
final class ConnectionSlot {
    final boolean forSuspects;

    @Nullable
    ConnectionState connection;

    ConnectionSlot(boolean forSuspects) {
        this.forSuspects = forSuspects;
    }

    long bytesInFlight() {
        return connection == null ? 0 : connection.bytesInFlight();
    }
}
