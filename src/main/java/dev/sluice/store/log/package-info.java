/**
 * The topics' logs, and everything that counts their messages: lanes, the schedule of delayed messages, dead letters.
 *
 * <ul>
 *   <li>Only a {@link dev.sluice.store.log.Commit} changes this state. It works on copies, which become visible after
 *       the sync. A {@link dev.sluice.store.log.TopicState} that a reader has obtained never changes.
 *   <li>A lane's counters change in the same commit as the messages that they count.
 *   <li>A topic can have any number of {@link dev.sluice.store.log.LogFollower}s. Each one has its own hold against
 *       trimming and its own listener for appends. The log does not know what its followers are.
 * </ul>
 */
@NullMarked
package dev.sluice.store.log;

import org.jspecify.annotations.NullMarked;
