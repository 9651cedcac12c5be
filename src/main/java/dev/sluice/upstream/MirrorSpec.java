package dev.sluice.upstream;

import dev.sluice.config.TableSettings;

/**
 * What a mirror asks a connector to read.
 *
 * @param checkpoint the checkpoint of the last stored page, or an empty array to start at the topic's beginning
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared with equals, and never changed.
public record MirrorSpec(TableSettings table, byte[] checkpoint, RefreshQueue refreshes) {}
