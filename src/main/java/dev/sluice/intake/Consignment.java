package dev.sluice.intake;

import dev.sluice.message.ByteReader;
import dev.sluice.message.ByteWriter;
import dev.sluice.store.Chunk;
import dev.sluice.store.ChunkBuilder;
import dev.sluice.store.Commit;
import dev.sluice.store.DelayId;
import dev.sluice.store.Schedule;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.UnaryOperator;

/** A request that is checked and encoded, and has only to be stored. */
public final class Consignment {
    /** About what the objects of a chunk take. */
    private static final int CHUNK_BYTES = 512;

    /** Delayed messages with one due time. */
    record Held(DelayId due, Chunk chunk) {}

    private final String topic;
    private final long acceptedAt;
    private final List<Chunk> prompt;
    private final List<Held> held;
    private final BitSet delayed;
    private final boolean onlyDeletes;
    private int count;
    private long rawBytes;
    private long storedBytes;

    Consignment(
            String topic, long acceptedAt, List<Chunk> prompt, List<Held> held, BitSet delayed, boolean onlyDeletes) {
        this.topic = topic;
        this.acceptedAt = acceptedAt;
        this.prompt = prompt;
        this.held = held;
        this.delayed = delayed;
        this.onlyDeletes = onlyDeletes;
        prompt.forEach(this::measure);
        held.forEach(entry -> measure(entry.chunk));
    }

    private void measure(Chunk chunk) {
        count += chunk.count();
        rawBytes += chunk.rawBytes();
        storedBytes += chunk.storedBytes();
    }

    public String topic() {
        return topic;
    }

    public int count() {
        return count;
    }

    public long rawBytes() {
        return rawBytes;
    }

    public long memoryBytes() {
        return storedBytes + (long) CHUNK_BYTES * (prompt.size() + held.size());
    }

    /** Refuses unless the topic has room for this, and for so many bytes more. */
    public void admit(Commit commit, long moreBytes) {
        commit.admit(topic, storedBytes + moreBytes, onlyDeletes);
    }

    Receipt append(Commit commit, Schedule schedule, Runnable onDelayed) {
        long first = Long.MAX_VALUE;
        for (Chunk chunk : prompt) {
            first = Math.min(first, commit.append(topic, chunk));
        }
        List<Receipt.Run> runs = new ArrayList<>();
        for (Held entry : held) {
            DelayId id = schedule.add(commit, topic, entry.due.onWall(), entry.due.due(), entry.chunk);
            runs.add(new Receipt.Run(id, entry.chunk.count()));
        }
        if (!runs.isEmpty()) {
            commit.afterSync(onDelayed);
        }
        return new Receipt(
                count, false, prompt.isEmpty() ? 0 : first, commit.now().wall(), delayed, runs);
    }

    /** The same request, with its untagged messages bound for the given clusters. */
    Consignment boundFor(List<String> defaults) {
        UnaryOperator<Chunk> rebuild = chunk -> ChunkBuilder.rebuild(chunk, defaults, acceptedAt);
        return new Consignment(
                topic,
                acceptedAt,
                prompt.stream().map(rebuild).toList(),
                held.stream()
                        .map(entry -> new Held(entry.due, rebuild.apply(entry.chunk)))
                        .toList(),
                delayed,
                onlyDeletes);
    }

    /** What {@link Intake#restore} reads. */
    public byte[] encode() {
        ByteWriter out = new ByteWriter(Math.toIntExact(storedBytes) + 128);
        out.text(topic).varint(acceptedAt).list(prompt, chunk -> chunk.write(out));
        out.list(held, entry -> {
            entry.due.write(out);
            entry.chunk.write(out);
        });
        return out.sized(delayed.toByteArray()).varint(onlyDeletes ? 1 : 0).toArray();
    }

    static Consignment decode(byte[] encoded) {
        ByteReader in = new ByteReader(encoded);
        return new Consignment(
                in.text(),
                in.varint(),
                in.list(() -> Chunk.read(in)),
                in.list(() -> new Held(DelayId.read(in), Chunk.read(in))),
                BitSet.valueOf(in.sized()),
                in.varint() != 0);
    }
}
