/** Decides which row a message becomes under a table's settings. It changes no row itself. */
@NullMarked
package dev.sluice.table.mapping;

import org.jspecify.annotations.NullMarked;
