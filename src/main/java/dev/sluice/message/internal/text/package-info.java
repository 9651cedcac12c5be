/**
 * The helpers for text that {@code dev.sluice.message} itself needs, so they depend on no other package. Nothing here
 * is for users, and any release may change it.
 */
@NullMarked
package dev.sluice.message.internal.text;

import org.jspecify.annotations.NullMarked;
