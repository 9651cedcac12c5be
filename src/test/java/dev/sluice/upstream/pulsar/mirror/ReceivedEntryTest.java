package dev.sluice.upstream.pulsar.mirror;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.upstream.pulsar.client.Position;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import org.apache.pulsar.common.api.proto.MessageMetadata;
import org.apache.pulsar.common.protocol.Commands;
import org.junit.jupiter.api.Test;

class ReceivedEntryTest {
    @Test
    void anEntryWithAnyFlippedBitOfItsContentIsRefused() throws IOException {
        MessageMetadata metadata =
                new MessageMetadata().setProducerName("p").setSequenceId(1).setPublishTime(2);
        ByteBuf sent = Commands.serializeMetadataAndPayload(
                Commands.ChecksumType.Crc32c, metadata, Unpooled.wrappedBuffer("tea".getBytes(UTF_8)));
        byte[] frame = ByteBufUtil.getBytes(sent);
        sent.release();
        ReceivedEntry entry = new ReceivedEntry();

        entry.parse(Position.EARLIEST, frame, 100);
        assertThat(UTF_8.decode(entry.payload).toString()).isEqualTo("tea");

        for (int at = Short.BYTES; at < frame.length; at++) {
            byte[] damaged = frame.clone();
            damaged[at] ^= 1;
            assertThatThrownBy(() -> entry.parse(Position.EARLIEST, damaged, 100))
                    .hasMessageContaining("checksum");
        }
    }
}
