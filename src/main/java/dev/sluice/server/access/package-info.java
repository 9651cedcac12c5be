/**
 * Who a request comes from, and what it may do. Each listener has an {@code AccessControl}, opens a {@code Session} for
 * each connection, and asks it for the {@code Client} at each request, so that a reload applies to open connections
 * too.
 *
 * <p>This package decides, and logs refusals and administrative requests. A listener states what each kind of request
 * needs, and turns an {@code AccessDeniedException} into its protocol's error.
 */
@NullMarked
package dev.sluice.server.access;

import org.jspecify.annotations.NullMarked;
