/** The command line. Only {@code run} starts Quarkus. */
@NullMarked
package dev.sluice.cli;

import org.jspecify.annotations.NullMarked;
