/** Reads what {@code sluice send} and {@code sluice store import} are given, and has the options that describe it. */
@NullMarked
package dev.sluice.cli.input;

import org.jspecify.annotations.NullMarked;
