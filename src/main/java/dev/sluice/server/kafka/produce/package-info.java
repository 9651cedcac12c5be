/**
 * The Produce API, from version 0: validates each partition's records as a broker would, decompresses them up to a
 * limit, and converts them into messages.
 *
 * <p>Each batch is stored or refused as a whole, and is acknowledged only after its sync. Everything here runs on the
 * listener's event loop, and hands the batches to {@code state} to be stored.
 */
@NullMarked
package dev.sluice.server.kafka.produce;

import org.jspecify.annotations.NullMarked;
