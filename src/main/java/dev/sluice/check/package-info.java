/** Tries a cluster step by step, as {@code sluice check} does. It sends no message and creates no topic. */
@NullMarked
package dev.sluice.check;

import org.jspecify.annotations.NullMarked;
