package dev.sluice.forward;

import org.jspecify.annotations.Nullable;

/**
 * The next part of a lane, as read from the log.
 *
 * @param parcel what to send, or null if all of it is expired, condemned or for other clusters
 * @param end the position after it
 * @param messages how many of the lane's messages it passes, sent or not
 * @param bytes its share of the window
 * @param expiresIn how long nothing after it will expire, in milliseconds
 */
record Stretch(@Nullable Parcel parcel, long end, long messages, long expired, long bytes, long expiresIn) {}
