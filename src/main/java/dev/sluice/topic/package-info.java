/**
 * An operator's changes to a whole topic, which are to purge, replay and delete it, and the search for a time in its
 * log.
 *
 * <ul>
 *   <li>A change first counts its messages, on its own thread and in bounded memory, while senders and lanes go on.
 *   <li>One small commit then changes the log, so a crash leaves all of that change or none, and a full store has room
 *       for it. Delayed messages, dead letters and producers are removed in bounded commits of their own.
 *   <li>No position and no ordinal is ever given to another message, so whatever a broker remembers stays true.
 * </ul>
 */
@NullMarked
package dev.sluice.topic;

import org.jspecify.annotations.NullMarked;
