/**
 * Tables: the latest value of each key of a local topic, or of an upstream topic.
 *
 * <ul>
 *   <li>{@code TableState} owns all that changes in a table. A {@code TableUpdater} feeds messages to it, and a
 *       {@link dev.sluice.table.Table} reads from it. No thread waits for a commit while it holds that state's lock.
 *   <li>A table stores its position in the topic in the same commit as its rows, or in the last commit of a
 *       save that has too many index entries for one.
 *   <li>Local tables follow the log on one thread of their own, in bounded steps. A read first waits until its table
 *       has applied every acknowledged message, or learns that the table is behind.
 *   <li>When a local table falls about a megabyte behind, the senders of its topic wait for it for a few seconds.
 *   <li>Rows are applied only when there is memory for them and the store has room. All tables share those limits, and
 *       so do all watches.
 *   <li>The newest rows of a local table are only in memory and in the log, which is held until the rows are saved. So
 *       a frequently updated key costs one write for many messages, and a start replays only what was unsaved.
 *   <li>A mirror that may have missed a delete is rebuilt in a new generation, and serves the old one meanwhile.
 *       It keeps the keys that its topic then lacks, and is stale, unless that proves them deleted.
 *   <li>An expired row is deleted like any other, so that no reader needs to know the time.
 * </ul>
 */
@NullMarked
package dev.sluice.table;

import org.jspecify.annotations.NullMarked;
