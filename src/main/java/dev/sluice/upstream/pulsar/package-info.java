/**
 * The connector for Pulsar. Forwarding is in {@code produce}, reading for mirrors is in {@code mirror}, and what both
 * need to set up Pulsar's client is in {@code client}.
 */
@NullMarked
package dev.sluice.upstream.pulsar;

import org.jspecify.annotations.NullMarked;
