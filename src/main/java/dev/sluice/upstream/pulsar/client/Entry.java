package dev.sluice.upstream.pulsar.client;

import org.apache.pulsar.common.api.proto.MessageMetadata;

/** What a broker stores as one unit: a message or a batch, compressed and encrypted. */
@SuppressWarnings("ArrayRecordComponent") // Never compared with equals.
public record Entry(MessageMetadata metadata, byte[] payload) {
    /** A magic number, the checksum and the size of the metadata. */
    private static final int HEADER_BYTES = 10;

    /** The most that the tag and the length of a field take. */
    private static final int FIELD_HEADER_BYTES = 7;

    /** Returns the size that the broker compares with its limits. */
    public int bytes() {
        return HEADER_BYTES + metadata.getSerializedSize() + payload.length;
    }

    public long lastSequenceId() {
        return Math.max(metadata.getSequenceId(), metadata.getHighestSequenceId());
    }

    /** Enlarges the entry to the given size, with a field that has a meaning only for chunked messages. */
    public void padTo(int bytes) {
        for (int padding = Math.max(0, bytes - bytes() - FIELD_HEADER_BYTES); bytes() < bytes; padding++) {
            metadata.setUuid(" ".repeat(padding));
        }
    }
}
