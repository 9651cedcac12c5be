package dev.sluice.compare.load;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.IntStream;

/** Pools of values, each too large for a compressor to see one value twice. */
public final class Values {

    private static final int COUNT = 80_000;

    private static final int BYTES = 200;

    private Values() {}

    /** JSON with a counter, a time, some noisy measurements, a random id and padding. */
    public static List<byte[]> readings() {
        Random random = new Random(1);
        return IntStream.range(0, COUNT)
                .mapToObj(index -> reading(index, random))
                .toList();
    }

    /** Arrays of readings, of a megabyte each. */
    public static List<byte[]> series() {
        List<String> readings =
                readings().stream().map(value -> new String(value, US_ASCII)).toList();
        int length = 1_000_000 / BYTES;
        return IntStream.range(0, COUNT / length)
                .mapToObj(i -> "[" + String.join(",", readings.subList(i * length, (i + 1) * length)) + "]")
                .map(array -> array.getBytes(US_ASCII))
                .toList();
    }

    /** Random bytes without line endings, so that every intake method can send them. */
    public static List<byte[]> noise() {
        Random random = new Random(1);
        List<byte[]> values = new ArrayList<>();
        while (values.size() < COUNT) {
            byte[] value = new byte[BYTES];
            for (int i = 0; i < BYTES; i++) {
                do {
                    value[i] = (byte) random.nextInt();
                } while (value[i] == '\n' || value[i] == '\r');
            }
            values.add(value);
        }
        return values;
    }

    private static byte[] reading(int index, Random random) {
        String open = String.format(
                Locale.ROOT,
                "{\"seq\":%d,\"ts\":%d,\"device\":\"sensor-%04d\",\"site\":\"plant-7/line-%d\",\"temp\":%.2f,\"rpm\":%d,"
                        + "\"vib\":%.4f,\"trace\":\"%08x%08x\",\"status\":\"ok\",\"fw\":\"2.14.1",
                100_000_000 + index,
                1_800_000_000_000L + index,
                random.nextInt(500),
                random.nextInt(8),
                random.nextDouble(20, 80),
                random.nextInt(1_000, 10_000),
                random.nextDouble(),
                random.nextInt() >>> 1,
                random.nextInt() >>> 1);
        return (open + "-".repeat(BYTES - 2 - open.length()) + "\"}").getBytes(US_ASCII);
    }
}
