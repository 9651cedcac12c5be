/**
 * Tables: the latest value of each key of a local topic, or of an upstream one.
 *
 * <ul>
 *   <li>A table follows its topic, and stores its place there in the same commit as its rows.
 *   <li>The newest rows of a local table are only in memory and in the log, which is not trimmed before they are saved.
 *       A hot key thus costs one write for many messages, and a start replays a few megabytes at most.
 *   <li>A read of a local table first applies all that is synced, so it reflects every acknowledged message.
 *   <li>A mirror that may have missed a delete is built again in a new generation, and serves the old one meanwhile.
 *   <li>A table's monitor guards all of its state. Nobody waits for a commit while holding it.
 * </ul>
 */
@NullMarked
package dev.sluice.table;

import org.jspecify.annotations.NullMarked;
