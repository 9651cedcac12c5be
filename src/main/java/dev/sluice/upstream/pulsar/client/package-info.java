/**
 * Connections to Pulsar's brokers, for all parts of the connector. The stock client provides TLS, the login, lookups
 * and the encoding of commands. This package adds what it lacks:
 *
 * <ul>
 *   <li>A producer sends finished batches, reports the broker's answer to each, and never resends by itself.
 *   <li>A consumer passes on whole entries, and never reconnects by itself.
 *   <li>A connection times out only when it makes no progress, so slow and long links work.
 *   <li>No size that a broker claims is allocated before it has been checked.
 *   <li>A failed connection has a cause that a user can act on.
 *   <li>All bytes are counted at the socket.
 * </ul>
 *
 * <p>The client's connections and commands are not public API. {@code PulsarIT} and {@code ClusterClientTest} fail if
 * an upgrade changes the behaviour that this package relies on.
 */
@NullMarked
package dev.sluice.upstream.pulsar.client;

import org.jspecify.annotations.NullMarked;
