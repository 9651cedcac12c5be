/**
 * The listeners, one in each sub-package, and what they share. A listener translates its protocol into calls of the
 * packages below, and has no logic of its own.
 */
@NullMarked
package dev.sluice.server;

import org.jspecify.annotations.NullMarked;
