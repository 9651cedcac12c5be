/**
 * Idempotent producers and transactions: what a broker remembers about its producers.
 *
 * <p>The state is kept only in the store. It is read and changed on the writer thread, in the same commit that stores
 * the records, so that a crash cannot keep one without the other. A transaction's records wait in the store's
 * transaction buffer, and enter their topics' logs in one commit when the transaction ends.
 */
@NullMarked
package dev.sluice.server.kafka.state;

import org.jspecify.annotations.NullMarked;
