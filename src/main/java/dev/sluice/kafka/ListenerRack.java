package dev.sluice.kafka;

/**
 * The rack that an agent's Kafka listener advertises, by which the agent recognises its own listener under any address.
 * The cluster id cannot serve this purpose, because clients expect it never to change.
 */
public final class ListenerRack {
    private ListenerRack() {}

    public static String of(long runId) {
        return "sluice-" + Long.toHexString(runId);
    }
}
