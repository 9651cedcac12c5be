/**
 * The scenarios of {@code sluice bench}. Each starts this same program as a scratch agent in another process, loads it
 * through the interfaces that users have, and measures it from outside. A running agent's data is never touched.
 */
@NullMarked
package dev.sluice.bench;

import org.jspecify.annotations.NullMarked;
