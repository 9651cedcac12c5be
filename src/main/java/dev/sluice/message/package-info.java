/**
 * Messages and their builders, as programs that use the library see them.
 *
 * <p>Every interface of the agent builds its messages through {@link dev.sluice.message.MessageFields}, so a field has
 * the same rules everywhere. The encodings are in {@code message.internal}, which depends on this package. Both ship in
 * the library's jar, and may depend on nothing but jackson-core and JSpecify.
 */
@NullMarked
package dev.sluice.message;

import org.jspecify.annotations.NullMarked;
