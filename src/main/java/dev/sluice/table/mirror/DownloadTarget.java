package dev.sluice.table.mirror;

import dev.sluice.upstream.CheckpointOutdatedException;
import dev.sluice.upstream.InboundPage;
import org.jspecify.annotations.Nullable;

/** A table, as its download sees it. One download at a time calls it, on that download's thread. */
public interface DownloadTarget {
    /** Precedes each attempt to connect. Begins a rebuild if one is due, and asks again for room that was refused. */
    void prepare();

    /**
     * Returns where the table continues, or null if it takes no page until {@link #prepare} has succeeded. It must not
     * block.
     */
    @Nullable
    StartingPoint startingPoint();

    /** Applies a page. A table that cannot take the page has no {@link #startingPoint} afterwards. */
    void accept(InboundPage page) throws InterruptedException;

    /** The table must be rebuilt before it can continue. */
    void onOutdated(CheckpointOutdatedException cause);

    /** The table gets no pages for now. */
    void onOffline(String reason);
}
