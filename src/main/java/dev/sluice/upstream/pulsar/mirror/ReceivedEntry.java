package dev.sluice.upstream.pulsar.mirror;

import dev.sluice.upstream.pulsar.client.Position;
import dev.sluice.upstream.pulsar.client.ResponseLimits;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;
import org.apache.pulsar.common.api.proto.MessageMetadata;
import org.apache.pulsar.common.protocol.Commands;

/** An entry whose metadata has been parsed. One instance serves one entry after another. */
final class ReceivedEntry {
    final MessageMetadata metadata = new MessageMetadata();

    Position position = Position.EARLIEST;
    /** As the producer sent it, so it may be encrypted, compressed or a chunk. */
    ByteBuffer payload = ByteBuffer.allocate(0);

    /** @throws IOException if the entry is damaged. The stock client would skip it, and the table be wrong. */
    void parse(Position at, byte[] frame, int maxBytes) throws IOException {
        position = at;
        ByteBuf in = Commands.skipBrokerEntryMetadataIfExist(Unpooled.wrappedBuffer(frame));
        if (Commands.hasChecksum(in)) {
            int expected = Commands.readChecksum(in);
            CRC32C actual = new CRC32C();
            actual.update(frame, in.readerIndex(), in.readableBytes());
            if ((int) actual.getValue() != expected) {
                throw new IOException("its checksum is wrong");
            }
        }
        Commands.parseMessageMetadata(in, metadata);
        payload = ByteBuffer.wrap(frame, in.readerIndex(), in.readableBytes());
        ResponseLimits.checkEntry(metadata, payload.remaining(), maxBytes);
    }

    /** Returns the size of the messages' bytes, once they are decompressed and put together. */
    int decodedBytes() {
        boolean isOnlyKept = ChunkedMessages.isChunk(metadata) && !ChunkedMessages.isLastChunk(metadata);
        int wholeBytes = ChunkedMessages.isChunk(metadata) ? metadata.getTotalChunkMsgSize() : payload.remaining();
        return isOnlyKept ? payload.remaining() : Math.max(wholeBytes, metadata.getUncompressedSize());
    }
}
