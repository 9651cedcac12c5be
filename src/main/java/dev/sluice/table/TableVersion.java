package dev.sluice.table;

/** Identifies a point in a table's changes. The number rises with each change, and counts only within one run. */
public record TableVersion(long runId, long number) {}
