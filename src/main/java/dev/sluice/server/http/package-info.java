/** The HTTP door. It turns requests into calls and results into JSON, and decides nothing itself. */
@NullMarked
package dev.sluice.server.http;

import org.jspecify.annotations.NullMarked;
