/**
 * The command line. Only {@code run} starts Quarkus. {@code store}, {@code check} and {@code bench} need no running
 * agent, and the other commands are HTTP clients of one.
 *
 * <p>Data goes to standard output, and everything else to standard error. With {@code --json}, a command prints the
 * agent's response with all of its fields, including those that this version does not know. The exit code is 0 for
 * success, 1 for a failure and 2 for wrong usage.
 */
@NullMarked
package dev.sluice.cli;

import org.jspecify.annotations.NullMarked;
