package dev.sluice.http;

import dev.sluice.message.ByteWriter;
import dev.sluice.message.Json;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A feed of objects, one a line, up to a limit. */
final class Listing implements Feed {
    private final Consumer<Listing> addMore;
    private final ByteWriter piece = new ByteWriter();
    private long left;

    /** @param addMore goes on from where it last stopped, until this is full; adding nothing ends the listing */
    Listing(long limit, Consumer<Listing> addMore) {
        this.left = limit;
        this.addMore = addMore;
    }

    /** Adds an object, unless the limit is reached, and says whether this piece has room for more. */
    boolean add(Json object) {
        if (left > 0) {
            left--;
            piece.raw(object.toLine());
        }
        return hasRoom();
    }

    boolean hasRoom() {
        return left > 0 && piece.size() < PIECE_BYTES;
    }

    @Override
    public byte @Nullable [] next() {
        piece.truncate(0);
        if (left > 0) {
            addMore.accept(this);
        }
        return piece.size() == 0 ? null : piece.toArray();
    }
}
