package dev.sluice.compare.load;

import dev.sluice.message.internal.ByteWriter;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * Messages that are encoded in advance, in batches of equal count. The batches repeat after a period, which bounds the
 * memory.
 */
public final class Batches {
    private final List<byte[]> repeating = new ArrayList<>();
    private final byte[] last;
    private final int messages;
    private final int size;

    /** {@code wrap} gets the index of a batch's first message, and its joined messages. */
    public Batches(Workload workload, int size, IntFunction<byte[]> encode, BiFunction<Integer, byte[], byte[]> wrap) {
        this.messages = workload.messages;
        this.size = size;
        for (int first = 0; first < workload.period(); first += size) {
            repeating.add(wrap.apply(first, join(first, first + size, encode)));
        }
        int lastFirst = (count() - 1) * size;
        last = wrap.apply(lastFirst, join(lastFirst, messages, encode));
    }

    public Batches(Workload workload, int size, IntFunction<byte[]> encode) {
        this(workload, size, encode, (first, joined) -> joined);
    }

    public static byte[] join(int from, int to, IntFunction<byte[]> encode) {
        ByteWriter joined = new ByteWriter();
        IntStream.range(from, to).mapToObj(encode).forEach(joined::raw);
        return joined.toArray();
    }

    public int count() {
        return (messages + size - 1) / size;
    }

    public byte[] get(int batch) {
        return batch == count() - 1 ? last : repeating.get(batch % repeating.size());
    }

    /** How many messages the batches up to and including this one hold. */
    int messagesThrough(int batch) {
        return Math.min(messages, (batch + 1) * size);
    }

    public void writeTo(OutputStream out) throws IOException {
        for (int batch = 0; batch < count(); batch++) {
            out.write(get(batch));
        }
    }

    public Path writeTo(Path file) throws IOException {
        try (OutputStream out = Files.newOutputStream(file)) {
            writeTo(out);
        }
        return file;
    }
}
