/**
 * Everything that Sluice keeps on disk: topic logs, cursors, the schedule, table rows, marks and dead letters.
 *
 * <ul>
 *   <li>One thread writes. It applies whatever changes are waiting to one {@link dev.sluice.store.log.Commit}, writes that
 *       with one sync, and only then publishes the new state and answers the callers.
 *   <li>Readers see only what is synced.
 *   <li>After a failed write nothing more is written until the database has been reopened, without that write.
 *   <li>Nothing that fails a checksum is passed on. The database is rebuilt from the rest, and the loss is counted.
 *   <li>A batch is deleted only when no lane and no retention needs it, or its topic has chosen drop-oldest.
 *       Retention gives way when space is short.
 *   <li>Opening reads one record a topic and the tail of the write-ahead log, however long the backlog.
 * </ul>
 *
 * <p>The layout on disk is in {@code docs/architecture.md}.
 */
@NullMarked
package dev.sluice.store;

import org.jspecify.annotations.NullMarked;
