/**
 * Everything that Sluice keeps on disk: topic logs, cursors, the schedule, table rows, marks and dead letters.
 *
 * <ul>
 *   <li>One thread writes. It applies whatever changes are waiting to one {@link dev.sluice.store.Commit}, writes that
 *       with one sync, and only then publishes the new state and answers the callers.
 *   <li>Readers see only what is synced.
 *   <li>After a failed write nothing more is written, since the state of the disk is unknown.
 *   <li>A batch is deleted only when no lane and no retention needs it.
 *   <li>Opening reads one record a topic and the tail of the write-ahead log, however long the backlog.
 * </ul>
 *
 * <p>The layout on disk is in {@code docs/architecture.md}.
 */
@NullMarked
package dev.sluice.store;

import org.jspecify.annotations.NullMarked;
