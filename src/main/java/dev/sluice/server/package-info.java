/**
 * The listeners, one in each sub-package, and what they share. A listener translates its protocol into calls of the
 * packages below, and has no logic of its own.
 *
 * <p>Whatever a client can make large is reserved from the memory budget: a request through {@code RequestMemory}, and
 * a connection's other buffers through {@code ConnectionMemory}. A client that stalls gives way to those that wait.
 */
@NullMarked
package dev.sluice.server;

import org.jspecify.annotations.NullMarked;
