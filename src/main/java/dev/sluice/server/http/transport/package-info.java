/**
 * How the bytes of HTTP requests and answers move: flow control on a connection, content codings, and answers that are
 * written piece by piece. Nothing here knows a route or a handler.
 */
@NullMarked
package dev.sluice.server.http.transport;

import org.jspecify.annotations.NullMarked;
