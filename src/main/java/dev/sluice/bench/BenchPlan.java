package dev.sluice.bench;

import java.nio.file.Path;
import java.util.List;

/**
 * The parameters of a benchmark.
 *
 * @param folder scratch space, on the disk that is being measured
 * @param samples the values to send, repeated as often as necessary
 * @param batch messages in each request, for the interfaces where the sender chooses
 */
public record BenchPlan(Path folder, List<byte[]> samples, int messages, int batch, int senders) {
    static final String TOPIC = "bench";

    byte[] sample(long index) {
        return samples.get((int) (index % samples.size()));
    }
}
