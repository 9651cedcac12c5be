package dev.sluice.monitor;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The store's size and health.
 *
 * @param freeBytes what senders may add before they are refused
 * @param damage a report of each damage that the store has found
 * @param error why the store cannot be written, if it has failed
 * @param nearlyFull whether at most a twentieth of what senders may fill is free
 * @param fullInMillis the time until senders are refused, or null unless a backlog is growing
 */
public record StoreStatus(
        long usedBytes,
        long maxBytes,
        long freeBytes,
        long syncs,
        List<String> damage,
        @Nullable String error,
        boolean nearlyFull,
        @Nullable Long fullInMillis) {}
