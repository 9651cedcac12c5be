package dev.sluice.intake;

/**
 * The outcome of importing some lines of an export.
 *
 * @param imported the messages that were stored, including dead letters
 * @param pending those of them that will be forwarded, now or when they are due
 * @param duplicates the messages that the agent had already
 * @param skipped the dead letters and replayed copies of clusters that the user has left out
 * @param progressUnknown the imported messages whose lines do not say where they are pending
 * @param outOfOrder the pending messages with keys that a broker may get after newer ones. The agent can neither
 *     leave them out nor send the newer ones again: it does not know whether the topic is compacted, and may have
 *     trimmed those.
 * @param endsExport false if the last line is not the last one of its export
 */
public record ImportResult(
        long imported,
        long pending,
        long duplicates,
        long skipped,
        long progressUnknown,
        long outOfOrder,
        boolean endsExport) {}
