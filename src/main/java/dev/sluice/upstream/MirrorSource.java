package dev.sluice.upstream;

import dev.sluice.config.TableSettings;
import java.util.Optional;

/**
 * The settings of a mirror that its connector needs. Mirrors of one cluster whose sources are equal can share a
 * download.
 */
public record MirrorSource(
        String topic, Optional<String> subscriptionName, long partitionsIntervalMillis, String cryptoFailureAction) {

    public static MirrorSource of(TableSettings table) {
        return new MirrorSource(
                table.topic(), table.subscriptionName(), table.partitionsIntervalMillis(), table.cryptoFailureAction());
    }
}
