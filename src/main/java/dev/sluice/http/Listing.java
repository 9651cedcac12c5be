package dev.sluice.http;

import dev.sluice.message.Json;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A feed of objects, one a line, up to a limit. */
final class Listing implements Feed {
    private final Consumer<Listing> addMore;
    private final Piece piece = new Piece();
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
            piece.add(object);
        }
        return hasRoom();
    }

    boolean hasRoom() {
        return left > 0 && piece.hasRoom();
    }

    @Override
    public byte @Nullable [] next() {

        if (left > 0) {
            addMore.accept(this);
        }
        return piece.isEmpty() ? null : piece.take();
    }
}
