package dev.sluice.table.mirror;

import dev.sluice.upstream.MirrorSpec;
import dev.sluice.upstream.UpstreamConnector;
import java.util.Arrays;

/**
 * Where a table continues in its upstream topic.
 *
 * @param checkpoint see {@link MirrorSpec#checkpoint}
 * @param replacedCheckpoint see {@link MirrorSpec#replacedCheckpoint}
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared with equals, and never changed.
public record StartingPoint(byte[] checkpoint, byte[] replacedCheckpoint) {

    boolean isSameAs(StartingPoint other, UpstreamConnector connector) {
        return Arrays.equals(replacedCheckpoint, other.replacedCheckpoint)
                && (Arrays.equals(checkpoint, other.checkpoint)
                        || (checkpoint.length > 0
                                && other.checkpoint.length > 0
                                && connector.isSamePosition(checkpoint, other.checkpoint)));
    }
}
