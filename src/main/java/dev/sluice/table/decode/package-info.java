/**
 * Decodes the messages of tables with the setting {@code decode}.
 *
 * <ul>
 *   <li>A message is decoded once, before it is applied. Its row has the plain key and the JSON value, followed by the
 *       original bytes. So reads, filters and indexes need no schema.
 *   <li>No table waits for the registry. A message whose schema is not in the store is set aside, in the same commit as
 *       the table's rows, and the table is stale for as long as it has such messages.
 *   <li>One thread fetches schemas and applies the messages that have waited, unless later ones have replaced them.
 *   <li>A payload that does not match its schema becomes a row as it is, and is counted.
 * </ul>
 */
@NullMarked
package dev.sluice.table.decode;

import org.jspecify.annotations.NullMarked;
