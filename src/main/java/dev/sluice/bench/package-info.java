/** {@code sluice bench}: runs this same program as a scratch agent, loads it as users would, and watches from outside. */
@NullMarked
package dev.sluice.bench;

import org.jspecify.annotations.NullMarked;
