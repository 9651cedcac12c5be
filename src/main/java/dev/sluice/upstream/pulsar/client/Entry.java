package dev.sluice.upstream.pulsar.client;

import org.apache.pulsar.common.api.proto.MessageMetadata;

/** What a broker stores as one unit: a message or a batch, compressed and encrypted. */
@SuppressWarnings("ArrayRecordComponent") // Never compared with equals.
public record Entry(MessageMetadata metadata, byte[] payload) {
    /** A magic number, the checksum and the size of the metadata. */
    private static final int HEADER_BYTES = 10;

    /** Returns the size that the broker compares with its limits. */
    public int bytes() {
        return HEADER_BYTES + metadata.getSerializedSize() + payload.length;
    }

    public long lastSequenceId() {
        return Math.max(metadata.getSequenceId(), metadata.getHighestSequenceId());
    }
}
