package dev.sluice.forward;

import java.util.function.LongFunction;

/**
 * What a stock producer sends, with no agent, to show what a connector could reach at best.
 *
 * @param stamped whether each message carries an id and a source, as forwarded ones do
 */
public record BareLoad(String topic, int messages, LongFunction<byte[]> values, boolean stamped) {
    public static final String SOURCE = "bench";
    /** About as many messages as a connector's window holds. */
    public static final int IN_FLIGHT = 40_000;

    public static String id(long index) {
        return "0123456789abcdef-" + index;
    }
}
