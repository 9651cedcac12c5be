/** Ranges of a log's positions, as the immutable values that a topic's record lists. Nothing here does I/O. */
@NullMarked
package dev.sluice.store.log.range;

import org.jspecify.annotations.NullMarked;
