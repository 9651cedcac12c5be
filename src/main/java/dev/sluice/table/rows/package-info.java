/**
 * The rows of a table: those on disk, those that are only in memory, and the way from memory to disk.
 *
 * <ul>
 *   <li>Reads take no lock. Changes are made under the lock of the table.
 *   <li>The saves of one table, and the steps that build its indexes, reach the disk one at a time and in order. So
 *       each finds on disk the rows whose index entries it must replace.
 *   <li>A save is sorted and encoded on the thread of the {@link dev.sluice.table.rows.RowSaver}, not on the writer
 *       thread.
 * </ul>
 */
@NullMarked
package dev.sluice.table.rows;

import org.jspecify.annotations.NullMarked;
