package dev.sluice.upstream;

import java.util.function.LongFunction;

/**
 * The messages that a benchmark sends with a stock producer and no agent, as an upper bound for a connector.
 *
 * @param stamped whether each message carries the id and source headers that forwarded messages have
 */
public record BareLoad(String topic, int messages, LongFunction<byte[]> values, boolean stamped) {
    public static final String SOURCE = "bench";
    /** About as many messages as a connector's window holds. */
    public static final int IN_FLIGHT = 40_000;

    public static String id(long index) {
        return "0123456789abcdef-" + index;
    }
}
