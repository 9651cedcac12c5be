/**
 * The one way in. A door fills a {@link dev.sluice.intake.AppendRequestBuilder}, which checks each message, resolves its tags
 * and encodes it on the door's own thread. The store's writer then de-duplicates and commits it, whole or not at all.
 */
@NullMarked
package dev.sluice.intake;

import org.jspecify.annotations.NullMarked;
