/**
 * The HTTP listener. It turns requests into calls and results into JSON, and makes no decision about messages. {@link
 * dev.sluice.server.http.HttpListener} lists all routes, and a {@code *Requests} class handles each group of them.
 *
 * <p>A handler runs on its connection's event loop, and hands long work to a worker or a reader thread. Request bodies,
 * connections and responses all reserve their memory from the budget. Every error is answered with RFC 9457 problem
 * details.
 */
@NullMarked
package dev.sluice.server.http;

import org.jspecify.annotations.NullMarked;
