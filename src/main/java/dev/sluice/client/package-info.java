/** The Java library. Start with {@link dev.sluice.client.SluiceClient}; its names follow Pulsar's client. */
@NullMarked
package dev.sluice.client;

import org.jspecify.annotations.NullMarked;
