package dev.sluice.store.state;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RowRingTest {
    /** The ring goes round many times, and few buckets make keys collide. */
    @ParameterizedTest
    @ValueSource(ints = {1, 200_000, 1_000_000})
    void aRowIsTheLatestOfItsKeyAndGenerationOrAbsent(int maxBytes) {
        Random random = new Random(maxBytes);
        RowRing ring = new RowRing(maxBytes);
        Map<String, byte[]> model = new HashMap<>();
        int hits = 0;
        for (int step = 0; step < 60_000; step++) {
            int generation = 1 + random.nextInt(2);
            byte[] key = ("k" + random.nextInt(1_000)).getBytes(UTF_8);
            String name = generation + new String(key, UTF_8);
            Row found = ring.get(generation, key);
            if (found != null) {
                assertThat(Arrays.equals(found.encoded, model.get(name)))
                        .as("step %d", step)
                        .isTrue();
                hits++;
            }
            if (random.nextInt(4) == 0) {
                ring.remove(generation, key);
                model.remove(name);
            } else if (found == null) {
                byte[] value = new byte
                        [random.nextInt(10) == 0 ? random.nextInt(2 * RowRing.MAX_ROW_BYTES) : random.nextInt(300)];
                random.nextBytes(value);
                ring.put(generation, new Row(key, value));
                model.put(name, value);
            }
        }
        assertThat(hits).isGreaterThan(maxBytes < 1_000_000 ? 1_000 : 30_000);
    }
}
