package dev.sluice.store.log.range;

/**
 * Messages that a commit takes out of a topic's log, by trimming, eviction or a purge.
 *
 * @param positions the positions that have no message for readers afterwards
 * @param holes those of them that had none before either, as far as a subscription has yet to pass them
 * @param messages the number of messages
 */
public record Removal(String topic, PositionSet positions, PositionSet holes, long messages) {
    /** Returns how many of the messages are at or after a subscription's position. */
    public long countFrom(long position) {
        PositionRange ahead = new PositionRange(position, Long.MAX_VALUE);
        return Math.min(messages, positions.countIn(ahead) - holes.countIn(ahead));
    }
}
