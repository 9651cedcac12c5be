package dev.sluice.upstream.pulsar;

import java.io.IOException;
import java.util.Arrays;
import org.apache.pulsar.client.api.Schema;
import org.apache.pulsar.client.api.TableView;
import org.apache.pulsar.client.impl.conf.ClientConfigurationData;

/** The benchmark baseline for a mirror: Pulsar's own TableView. */
public final class BarePulsarView {
    private BarePulsarView() {}

    /** Returns the nanoseconds from before connecting until the view returns the key's value. */
    public static long timeFirstRead(String servers, String topic, String key, byte[] expected) throws IOException {
        long start = System.nanoTime();
        ClientConfigurationData config = new ClientConfigurationData();
        config.setServiceUrl(servers);
        PulsarConnection connection = new PulsarConnection(config, bytes -> {}, null);
        try (TableView<byte[]> view = connection
                .client
                .newTableView(Schema.BYTES)
                .topic("persistent://public/default/" + topic)
                .create()) {
            if (!Arrays.equals(view.get(key), expected)) {
                throw new IOException("Pulsar's view lacks the key; the topic must retain its messages");
            }
            return System.nanoTime() - start;
        } finally {
            connection.close();
        }
    }
}
