package dev.sluice.table;

import dev.sluice.forward.Fault;
import dev.sluice.forward.Uplink;
import dev.sluice.message.StoredMessage;
import java.util.List;
import java.util.function.LongSupplier;

/** Watches the bytes that a source receives: that they keep coming, and that they keep to the cluster's rate. */
final class Downlink {
    private final Uplink uplink;
    private final Source source;
    private final LongSupplier clock;
    private long counted;
    private long silentMillis;
    private long waitMillis;

    Downlink(Uplink uplink, Source source, LongSupplier clock) {
        this.uplink = uplink;
        this.source = source;
        this.clock = clock;
    }

    /** Only time spent listening counts as silence, and a slow answer is none while its bytes trickle in. */
    List<StoredMessage> poll() throws Exception {
        long start = clock.getAsLong();
        List<StoredMessage> messages = source.poll();
        long bytes = source.receivedBytes() - counted;
        counted += bytes;
        waitMillis = uplink.received(bytes);
        silentMillis = bytes > 0 || !messages.isEmpty() ? 0 : silentMillis + clock.getAsLong() - start;
        if (silentMillis
                > Source.quietMillis(uplink.settings()) + uplink.settings().requestTimeoutMillis()) {
            throw Fault.silence(uplink.settings());
        }
        return messages;
    }

    /** How long the next poll must wait. */
    long waitMillis() {
        return waitMillis;
    }
}
