/**
 * The connector for Kafka. Forwarding is in {@code produce}, reading for mirrors is in {@code mirror}, and what both
 * need to set up Kafka's clients is in {@code client}.
 */
@NullMarked
package dev.sluice.upstream.kafka;

import org.jspecify.annotations.NullMarked;
