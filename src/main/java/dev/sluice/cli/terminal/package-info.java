/** What a command prints and asks. Users' text is escaped here, so that it cannot control a terminal. */
@NullMarked
package dev.sluice.cli.terminal;

import org.jspecify.annotations.NullMarked;
