package dev.sluice.upstream;

/**
 * What a mirror asks a connector to read.
 *
 * @param checkpoint the checkpoint of the last stored page, or an empty array to start at the topic's beginning
 * @param replacedCheckpoint the checkpoint that the current rebuild has given up, or else an empty array
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared with equals, and never changed.
public record MirrorSpec(MirrorSource source, byte[] checkpoint, byte[] replacedCheckpoint, RefreshQueue refreshes) {}
