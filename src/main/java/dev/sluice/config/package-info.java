/** Finds, reads and validates {@code application.properties}. Every error in the configuration is reported at start. */
@NullMarked
package dev.sluice.config;

import org.jspecify.annotations.NullMarked;
