package dev.sluice.kafka;

import dev.sluice.forward.Uplink;
import dev.sluice.message.ByteReader;
import dev.sluice.message.ByteWriter;
import dev.sluice.store.Clocks;
import dev.sluice.store.TimeSource;
import java.util.Map;
import java.util.TreeMap;

/** Where a mirror stands in a Kafka topic, and how long ago it last had all of it. */
final class Bookmark {
    /** Empty until the topic has been seen. A topic that is created again under its name gets another. */
    String topicId = "";

    /** For each partition that has been begun, the next offset to read. */
    final Map<Integer, Long> offsets = new TreeMap<>();

    /** It has reached the topic's end once. */
    boolean complete;

    /** The first reading took so long that it may have missed a delete, and must be followed by another. */
    boolean doubtful;

    private long run;
    private long elapsed;
    private long wall;

    Bookmark(byte[] checkpoint, Uplink uplink) {
        if (checkpoint.length == 0) {
            caughtUp(uplink.run(), uplink.clocks());
            return;
        }
        ByteReader in = new ByteReader(checkpoint);
        topicId = in.text();
        in.list(() -> Map.entry(in.count(), in.varint()))
                .forEach(place -> offsets.put(place.getKey(), place.getValue()));
        complete = in.varint() != 0;
        doubtful = in.varint() != 0;
        run = in.varint();
        elapsed = in.varint();
        wall = in.varint();
    }

    /** Nothing that is still unread was written before this time. */
    void caughtUp(long presentRun, Clocks.Now time) {
        run = presentRun;
        elapsed = time.elapsed();
        wall = time.wall();
    }

    /**
     * The most that an unread record may have aged. Across a restart only the wall clock can tell, and the newest
     * timestamp at hand guards against one that stood still.
     */
    long millisBehind(Uplink uplink, long newestTimestamp) {
        Clocks.Now now = uplink.clocks();
        if (run == uplink.run()) {
            return now.elapsed() - elapsed;
        }
        return wall < TimeSource.EARLIEST_PLAUSIBLE || now.wall() < wall
                ? Long.MAX_VALUE
                : Math.max(now.wall(), newestTimestamp) - wall;
    }

    byte[] encode() {
        ByteWriter out = new ByteWriter().text(topicId);
        out.list(offsets.entrySet(), place -> out.varint(place.getKey()).varint(place.getValue()));
        return out.varint(complete ? 1 : 0)
                .varint(doubtful ? 1 : 0)
                .varint(run)
                .varint(elapsed)
                .varint(wall)
                .toArray();
    }
}
