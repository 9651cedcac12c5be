package dev.sluice.schema;

import org.jspecify.annotations.Nullable;

/**
 * The schemas that a broker has for the messages of a page. They are fetched only if a table asks for them, which it
 * must do on the thread that has received the page, before it requests the next one.
 */
public interface PageSchemas {
    PageSchemas NONE = index -> null;

    /**
     * Returns the schema of the page's message with this index, or null if it has none. It may block.
     *
     * @throws RuntimeException if the broker cannot be asked
     */
    @Nullable
    MessageSchema of(int index) throws InterruptedException;
}
