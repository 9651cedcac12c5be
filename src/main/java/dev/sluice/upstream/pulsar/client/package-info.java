/** Pulsar's client with its configuration, encryption and errors, for all parts of the connector. */
@NullMarked
package dev.sluice.upstream.pulsar.client;

import org.jspecify.annotations.NullMarked;
