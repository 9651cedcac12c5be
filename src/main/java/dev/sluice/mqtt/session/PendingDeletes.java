package dev.sluice.mqtt.session;

import dev.sluice.table.rows.DeleteMark;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The deletes of one table that a session has yet to get. They are read from the table's own record of them. */
public final class PendingDeletes {
    public final String table;
    private DeleteMark since;
    private @Nullable DeleteMark laterSince;

    /** The first key that has not been sent. */
    public byte[] from = {};

    PendingDeletes(String table, DeleteMark since) {
        this.table = table;
        this.since = since;
    }

    public DeleteMark since() {
        return since;
    }

    /** Returns the mark of each pass that is left. */
    Stream<DeleteMark> marks() {
        return Stream.concat(Stream.of(since), Stream.ofNullable(laterSince));
    }

    /** Further deletes may have keys that the present pass has left behind, so they get a pass of their own. */
    void add(DeleteMark mark) {
        if (laterSince == null && (from.length > 0 || mark.epoch() != since.epoch())) {
            laterSince = mark;
        }
    }

    /** Returns false if no further pass is needed. */
    boolean beginNextPass() {
        if (laterSince == null) {
            return false;
        }
        since = laterSince;
        laterSince = null;
        from = new byte[0];
        return true;
    }
}
