/**
 * Tables: the latest value of each key of a local topic, or of an upstream topic.
 *
 * <ul>
 *   <li>{@code TableState} owns all that changes in a table. A {@code TableUpdater} feeds messages to it, and a
 *       {@link dev.sluice.table.Table} reads from it. No thread waits for a commit while it holds that state's lock.
 *   <li>A table stores its position in the topic in the same commit as its rows.
 *   <li>Local tables follow the log on one thread of their own. A read first applies whatever that thread has not
 *       reached yet, so it reflects every acknowledged message.
 *   <li>When a local table falls about a megabyte behind, the senders of its topic wait for it. That bounds the work
 *       that a read may have to do.
 *   <li>The newest rows of a local table are only in memory and in the log, which is held until the rows are saved. So
 *       a frequently updated key costs one write for many messages, and a start replays only a few megabytes.
 *   <li>A mirror that may have missed a delete is rebuilt in a new generation, and serves the old one meanwhile.
 * </ul>
 */
@NullMarked
package dev.sluice.table;

import org.jspecify.annotations.NullMarked;
