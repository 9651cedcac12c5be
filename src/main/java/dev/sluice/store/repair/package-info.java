/**
 * Opens the database whatever state it is in: at a start, and again after each failure.
 *
 * <ul>
 *   <li>A write that a power cut left unfinished is cut off. So is a write whose sync failed, because its senders were
 *       told that it was not stored.
 *   <li>On a full disk the database opens without flushing, or else read-only.
 *   <li>Nothing that fails a checksum is passed on. A new database is built from the rest of the files, the loss is
 *       counted, and the damaged files are kept with a report.
 *   <li>A repair that is interrupted is finished at the next start.
 *   <li>A command reads a damaged database in the same way as a repair does, but writes nothing.
 * </ul>
 */
@NullMarked
package dev.sluice.store.repair;

import org.jspecify.annotations.NullMarked;
