/**
 * Who a request comes from, and what it may do. Every listener keeps a {@code Session} for each connection, and asks
 * it for the {@code Client} at each request, so that a reload applies to open connections too.
 *
 * <p>Each kind of request states a {@code Permission}. This package decides, and logs refusals and administrative
 * requests. A listener only turns an {@code AccessDeniedException} into its protocol's error.
 */
@NullMarked
package dev.sluice.server.access;

import org.jspecify.annotations.NullMarked;
