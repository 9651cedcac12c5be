package dev.sluice.monitor;

/** A warning or an error from the agent's log, with its time in epoch milliseconds. */
public record LoggedError(long time, String message) {}
