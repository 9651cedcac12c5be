/** Tables: the latest value of each key of a topic, written in the same commit as the messages themselves. */
@NullMarked
package dev.sluice.table;

import org.jspecify.annotations.NullMarked;
