/**
 * A cluster's monthly budget. {@code MonthlyUsage} decides when a month ends, also under a wrong clock, and
 * {@code MonthlyBudget} compares the usage with the limit. Neither does I/O. Forwarding and mirrors ask what is left,
 * and stop by themselves.
 */
@NullMarked
package dev.sluice.upstream.budget;

import org.jspecify.annotations.NullMarked;
