/**
 * The indexes of a generation of rows: which exist, how far each is built, and which entries a row has in each.
 *
 * <ul>
 *   <li>An entry is an encoded value followed by the key of its row. The entries of a row depend only on its stored
 *       bytes.
 *   <li>Entries are written in the same commit as their row. Rows that are not yet saved have no entries.
 *   <li>After a repair of the store, all indexes are built anew.
 * </ul>
 */
@NullMarked
package dev.sluice.table.index;

import org.jspecify.annotations.NullMarked;
