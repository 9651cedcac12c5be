package dev.sluice.bench;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.sluice.message.internal.LineReader;
import dev.sluice.message.internal.TextInput;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Random;

/** Values to send. There are enough of them that no value repeats within a compressor's window. */
public final class Samples {
    private static final int POOL_BYTES = 16 << 20;

    private Samples() {}

    /** A sensor's readings in JSON, with as many measurements as fit the size. */
    public static List<byte[]> readings(int size) {
        Random random = new Random(1);
        List<byte[]> samples = new ArrayList<>();
        for (int i = 0; i < Math.max(4, Math.min(100_000, POOL_BYTES / size)); i++) {
            StringBuilder json = new StringBuilder(String.format(
                    Locale.ROOT,
                    "{\"n\":%d,\"at\":%d,\"machine\":\"press-%03d\"",
                    i,
                    1_800_000_000_000L + 50L * i,
                    random.nextInt(300)));
            for (int channel = 0; json.length() < size; channel++) {
                json.append(",\"channel_").append(channel).append("\":").append(random.nextInt(1_000) / 10.0);
            }
            json.setLength(Math.max(0, json.lastIndexOf(",", size - 1)));
            String whole = json + " ".repeat(size - json.length() - 1) + "}";
            samples.add(whole.getBytes(US_ASCII));
        }
        return samples;
    }

    /** The first lines of the user's own file. */
    public static List<byte[]> linesOf(Path file) throws IOException {
        List<byte[]> samples = new ArrayList<>();
        try (InputStream in = Files.newInputStream(file)) {
            LineReader lines = new LineReader(TextInput.of(in, POOL_BYTES));
            long bytes = 0;
            for (ByteBuffer line = lines.next(); line != null && bytes < POOL_BYTES; line = lines.next()) {
                bytes += line.remaining();
                samples.add(Arrays.copyOfRange(line.array(), line.position(), line.limit()));
            }
        }
        if (samples.isEmpty()) {
            throw new IOException(file + " has no lines");
        }
        return samples;
    }
}
