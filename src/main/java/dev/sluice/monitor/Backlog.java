package dev.sluice.monitor;

import org.jspecify.annotations.Nullable;

/**
 * The figures that lanes and clusters have in common.
 *
 * @param oldestMillis how long the oldest pending message has waited, or null if there is none or it cannot be read
 */
public record Backlog(
        MessageCounts counts, Rates rates, @Nullable Long oldestMillis) {}
