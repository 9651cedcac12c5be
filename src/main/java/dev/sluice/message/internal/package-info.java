/**
 * The encodings of a message (binary, JSON and lines), and the other helpers that the library and the agent share.
 * Nothing here is for users, and any release may change it.
 *
 * <p>This package depends on {@code dev.sluice.message}, and never the other way round. Where a copy would be too slow,
 * it reaches a message's bytes through the protected members of {@link dev.sluice.message.MessageFields}. Malformed
 * input always causes an {@link dev.sluice.message.InvalidMessageException}.
 */
@NullMarked
package dev.sluice.message.internal;

import org.jspecify.annotations.NullMarked;
