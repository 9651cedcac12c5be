/**
 * The downloads that keep mirrors up to date: their threads, connections and retries.
 *
 * <ul>
 *   <li>Tables share a download if they read the same topic in the same way, and have reached the same place in it.
 *   <li>A table that cannot go on with the others, because it needs a rebuild or room, moves to a download of its own.
 *       So it holds up no other table.
 *   <li>Two downloads become one when they reach the same place.
 *   <li>This package knows nothing of rows. It hands each page to the tables as a {@code DownloadTarget}.
 * </ul>
 */
@NullMarked
package dev.sluice.table.mirror;

import org.jspecify.annotations.NullMarked;
