package dev.sluice.upstream.budget;

import org.jspecify.annotations.Nullable;

/**
 * How much of a cluster's monthly budget is used.
 *
 * @param usedBytes the bytes sent and received in this month. Topics with a priority can take it above the budget.
 * @param renewsInMillis the time until the next month begins
 * @param warning null while less than 80% is used
 */
public record BudgetStatus(
        long maxBytes,
        long usedBytes,
        long renewsInMillis,
        @Nullable String warning) {}
