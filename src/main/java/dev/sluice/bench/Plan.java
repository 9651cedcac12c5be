package dev.sluice.bench;

import java.nio.file.Path;
import java.util.List;

/**
 * What to measure with.
 *
 * @param folder scratch space, on the disk that is being sized
 * @param samples the values to send, over and over
 * @param batch messages a request, for the doors where the sender chooses
 */
public record Plan(Path folder, List<byte[]> samples, int messages, int batch, int senders) {
    static final String TOPIC = "bench";

    byte[] sample(long index) {
        return samples.get((int) (index % samples.size()));
    }
}
