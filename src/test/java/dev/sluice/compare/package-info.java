/**
 * Measures the program beside other products, for {@code deploy/compare}. A row of the table runs its trials in
 * alternating rounds and reports their medians. Each trial starts its own server, and fails unless all that it sent
 * was stored or delivered.
 */
package dev.sluice.compare;
