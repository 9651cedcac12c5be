package dev.sluice.store.state;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class KeySortTest {
    /**
     * Few distinct bytes make many ties, prefixes and equal keys. Arrays are equal only if identical, which checks
     * stability.
     */
    @Test
    void sortsAsAStableComparisonDoes() {
        Random random = new Random(1);
        byte[] alphabet = {0, 0, 0, 0, 0, 0, 0, 1, 127, -128, -1};
        for (int round = 0; round < 100; round++) {
            int shared = random.nextInt(9);
            int used = 1 + random.nextInt(alphabet.length);
            List<byte[]> keys = new ArrayList<>();
            for (int count = random.nextInt(1_500); count > 0; count--) {
                byte[] key = new byte[shared + random.nextInt(40)];
                for (int at = 0; at < key.length; at++) {
                    key[at] = at < shared ? 7 : alphabet[random.nextInt(used)];
                }
                keys.add(key);
            }
            List<byte[]> expected =
                    keys.stream().sorted(Arrays::compareUnsigned).toList();
            KeySort.sort(keys, key -> key);
            assertThat(keys.equals(expected)).as("round %d", round).isTrue();
        }
    }
}
