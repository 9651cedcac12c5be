package dev.sluice.kafka.listener;

import dev.sluice.message.ByteReader;
import dev.sluice.message.ByteWriter;
import dev.sluice.store.Commit;
import dev.sluice.store.ProducerNotes;
import java.security.SecureRandom;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/** Idempotent producers: their ids, and for each of their partitions the {@link RecentBatches}. */
final class Producers {
    /** As a broker's {@code producer.id.expiration.ms}. */
    static final long LIFE_MILLIS = TimeUnit.DAYS.toMillis(1);

    private final SecureRandom random = new SecureRandom();

    /** Ids are drawn from 63 bits. A count would repeat in a store that is wiped, restored or cloned. */
    Identity issue(Commit commit) {
        ProducerNotes notes = new ProducerNotes(commit);
        long id = random.nextLong() >>> 1;
        if (notes.get(name(id)) != null) {
            return issue(commit);
        }
        notes.put(name(id), new ByteWriter(0), LIFE_MILLIS);
        return new Identity(id, (short) 0);
    }

    /** Has {@code store} store the batch unless that has happened, and gives the offset that it got. */
    long storeOnce(Commit commit, ProducedBatch batch, LongSupplier store) {
        ProducerNotes notes = new ProducerNotes(commit);
        ByteWriter name =
                name(batch.producer().id()).text(batch.messages().topic()).varint(batch.partition());
        ByteReader note = notes.get(name);
        RecentBatches recent = note != null ? RecentBatches.read(note) : start(notes, batch);
        OptionalLong earlier = recent.offsetOf(batch);
        if (earlier.isPresent()) {
            return earlier.getAsLong();
        }
        recent.checkIsNext(batch);
        if (note == null) {
            // Should there be no room for this batch, the next one must not be taken for the first.
            notes.put(name, recent.encode(), LIFE_MILLIS);
        }
        long offset = store.getAsLong();
        notes.put(name, recent.with(batch, offset).encode(), LIFE_MILLIS);
        return offset;
    }

    /** A young producer starts at 0. An older one may have been forgotten, and goes on from wherever it is. */
    private static RecentBatches start(ProducerNotes notes, ProducedBatch batch) {
        boolean young = notes.get(name(batch.producer().id())) != null;
        return new RecentBatches(batch.producer().epoch(), young ? 0 : batch.firstSequence(), List.of());
    }

    private static ByteWriter name(long id) {
        return new ByteWriter().fixed('P', 1).fixed(id, Long.BYTES);
    }
}
