/**
 * Connections to Kafka's brokers, through the network layer of kafka-clients. That layer provides TLS, SASL, version
 * negotiation and throttling. This package adds what it lacks:
 *
 * <ul>
 *   <li>A connection times out only when it makes no progress, so slow and long links work.
 *   <li>No response is allocated before its size has been checked.
 *   <li>A failed connection has a cause that a user can act on.
 *   <li>All bytes are counted at the socket.
 * </ul>
 *
 * <p>The network classes of kafka-clients are not public API, and no other package uses them. {@code KafkaNetworkIT}
 * fails if an upgrade changes the behaviour that this package relies on.
 */
@NullMarked
package dev.sluice.upstream.kafka.network;

import org.jspecify.annotations.NullMarked;
