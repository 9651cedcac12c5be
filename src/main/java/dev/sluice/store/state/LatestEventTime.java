package dev.sluice.store.state;

import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.text.SluiceHeaders;
import java.util.Objects;

/**
 * The latest event time of some messages, such that any one source can be left out of it.
 *
 * @param source the source of the latest message, or empty for this agent
 * @param ofOthers the latest event time among the messages of all other sources
 */
public record LatestEventTime(long time, String source, long ofOthers) {
    public static final LatestEventTime NONE = new LatestEventTime(0, "", 0);

    public static LatestEventTime of(StoredMessage message) {
        return new LatestEventTime(message.getEventTime(), sourceOf(message), 0);
    }

    public LatestEventTime plus(LatestEventTime more) {
        LatestEventTime later = more.time > time ? more : this;
        return new LatestEventTime(
                later.time, later.source, Math.max(without(later.source), more.without(later.source)));
    }

    /** Returns the latest event time among the sources other than the message's, or 0 if there are none. */
    public long ofOtherSources(StoredMessage message) {
        return without(sourceOf(message));
    }

    private long without(String excluded) {
        return excluded.equals(source) ? ofOthers : time;
    }

    static String sourceOf(StoredMessage message) {
        return Objects.requireNonNullElse(message.getProperty(SluiceHeaders.SOURCE), "");
    }

    public void write(ByteWriter out) {
        out.varint(time).text(source).varint(ofOthers);
    }

    public static LatestEventTime read(ByteReader in) {
        return new LatestEventTime(in.varint(), in.text(), in.varint());
    }
}
