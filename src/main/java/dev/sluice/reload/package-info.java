/**
 * Applies an edited configuration, and renewed token and certificate files, to the running agent.
 *
 * <p>A reload reads and checks everything before it changes anything, so a bad file has no effect. A key that needs a
 * restart keeps its old value, and is named. Nothing about a reload is stored: after a crash in the middle of one, the
 * agent starts with the file as it is. This package knows none of the agent's parts, which listen to {@code
 * LiveSettings}.
 */
@NullMarked
package dev.sluice.reload;

import org.jspecify.annotations.NullMarked;
