/** The command line. Only {@code run} starts Quarkus; the other commands are clients of a running agent. */
@NullMarked
package dev.sluice.cli;

import org.jspecify.annotations.NullMarked;
