/**
 * The only way for messages into the store. A listener fills an {@link dev.sluice.intake.AppendRequestBuilder}, which
 * validates each message, resolves its tags and encodes it, all on the listener's thread. The store's writer thread
 * then de-duplicates the request, and commits all of it or none. An {@link dev.sluice.intake.ImportRequest} does the
 * same for the lines of an export.
 */
@NullMarked
package dev.sluice.intake;

import org.jspecify.annotations.NullMarked;
