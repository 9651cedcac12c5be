package dev.sluice.upstream;

import dev.sluice.config.ClusterSettings;
import java.io.IOException;
import java.util.OptionalLong;

/** A broker's stock client without the agent, which {@code sluice bench} compares the connector with. */
public interface Baseline {
    /**
     * Runs the stock producer, and returns the nanoseconds from the first send on a warm connection to the last ack.
     */
    long timeProducer(ClusterSettings cluster, BareLoad load) throws IOException;

    /**
     * Opens the client's own table view of a topic, and returns the nanoseconds from before connecting until the view
     * returns the key's value. Returns empty if the client has no table view.
     */
    default OptionalLong timeFirstRead(String servers, String topic, String key, byte[] expected) throws IOException {
        return OptionalLong.empty();
    }
}
