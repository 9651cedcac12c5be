/** Sluice, an edge agent. {@link dev.sluice.Agent} puts the parts together; {@code docs/architecture.md} is the map. */
@NullMarked
package dev.sluice;

import org.jspecify.annotations.NullMarked;
