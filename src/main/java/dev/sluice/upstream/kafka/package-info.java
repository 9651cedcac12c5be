/**
 * The connector for Kafka. Forwarding is in {@code produce}, and reading for mirrors is in {@code mirror}. Both connect
 * through {@code network}, with the settings and the error messages of {@code client}. Mirrors, status reports and the
 * check find leaders through {@code metadata}. None of Kafka's stock clients is used.
 */
@NullMarked
package dev.sluice.upstream.kafka;

import org.jspecify.annotations.NullMarked;
