package dev.sluice.upstream.pulsar.mirror;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.upstream.Continuity;

/**
 * What a partition's log has shown of its history. Pulsar tells a client neither whether a topic is compacted, nor
 * whether it has been created anew.
 */
final class LogEvidence {
    /** The log no longer has the ledger that the mirror stopped in. */
    boolean lostLedger;

    /** The rebuild has read a message from before the place where the mirror had stopped, so the topic is the same. */
    boolean hasOldMessage;

    /** If the log has lost a later ledger, an old message can only have come from the compacted view. */
    Continuity continuitySince(LogEvidence beforeRebuild) {
        if (!hasOldMessage) {
            return Continuity.NEW_TOPIC;
        }
        return beforeRebuild.lostLedger ? Continuity.COMPLETE : Continuity.TRIMMED;
    }

    void write(ByteWriter out) {
        out.varint(lostLedger ? 1 : 0).varint(hasOldMessage ? 1 : 0);
    }

    void read(ByteReader in) {
        lostLedger = in.varint() != 0;
        hasOldMessage = in.varint() != 0;
    }
}
