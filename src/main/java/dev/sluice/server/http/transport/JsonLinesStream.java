package dev.sluice.server.http.transport;

import dev.sluice.message.internal.Json;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Streams JSON objects, one per line, up to a limit. */
public final class JsonLinesStream implements ResponseStream {
    private final Consumer<JsonLinesStream> addMore;
    private final ResponseBuffer buffer = new ResponseBuffer();
    private long remaining;

    /** @param addMore continues from where it last stopped, until the part is full; adding nothing ends the stream */
    public JsonLinesStream(long limit, Consumer<JsonLinesStream> addMore) {
        this.remaining = limit;
        this.addMore = addMore;
    }

    /** Adds an object, unless the limit is reached. Returns whether the current part has room for more. */
    public boolean add(Json object) {
        if (remaining > 0) {
            remaining--;
            buffer.add(object);
        }
        return hasRoom();
    }

    public boolean hasRoom() {
        return remaining > 0 && buffer.hasRoom();
    }

    @Override
    public @Nullable ResponsePart next() {

        if (remaining > 0) {
            addMore.accept(this);
        }
        return buffer.isEmpty() ? null : buffer.take();
    }
}
