/** Finds, reads and checks {@code application.properties}. Everything that can be wrong with it is found at start. */
@NullMarked
package dev.sluice.config;

import org.jspecify.annotations.NullMarked;
