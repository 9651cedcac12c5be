/**
 * Reads CSV for {@code sluice send --csv}, one row at a time. FastCSV parses the rows.
 *
 * <p>Nothing is guessed: a cell stays text unless the user names its column as a number, and a file that does not fit
 * the options causes an {@link dev.sluice.message.InvalidMessageException} that names the option to give.
 */
@NullMarked
package dev.sluice.cli.csv;

import org.jspecify.annotations.NullMarked;
