package dev.sluice.upstream.pulsar.mirror;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.upstream.pulsar.client.Position;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import org.apache.pulsar.common.api.proto.MessageMetadata;
import org.junit.jupiter.api.Test;

class ChunkedMessagesTest {
    private static final int ROOM_BYTES = 4;

    private ChunkedMessages messages = new ChunkedMessages();

    @Test
    void aReaderStartsAtTheFirstChunkUntilItsMessageIsComplete() throws IOException {
        add(1, "a", 0);
        add(3, "b", 0);
        add(4, "a", 1);

        ByteWriter checkpoint = new ByteWriter();
        messages.write(checkpoint);
        messages = new ChunkedMessages();
        messages.read(new ByteReader(checkpoint.toArray()));
        assertThat(messages.startFor(at(4))).isEqualTo(at(1));

        add(1, "a", 0);
        add(3, "b", 0);
        add(4, "a", 1);
        assertThat(add(5, "a", 2)).isEqualTo("012");
        assertThat(messages.startFor(at(5))).isEqualTo(at(3));
        assertThat(messages.startFor(at(2))).isEqualTo(at(2));
    }

    @Test
    void chunksThatAreSentAgainCountOnce() throws IOException {
        add(1, "a", 0);
        add(2, "a", 1);
        add(3, "a", 0);
        add(4, "a", 1);
        add(5, "a", 1);

        assertThat(add(6, "a", 2)).isEqualTo("012");
        assertThat(add(7, "a", 2)).isNull();
        assertThat(messages.endsLostMessage(chunk("a", 2))).isFalse();
        assertThat(messages.endsLostMessage(chunk("unseen", 2))).isTrue();
    }

    @Test
    void anAbandonedMessageHoldsNoReaderBackButCanStillBeCompleted() throws IOException {
        add(1, "a", 0);
        messages.onEntry(Duration.ofHours(2).toMillis());
        assertThat(messages.startFor(at(9))).isEqualTo(at(9));

        add(10, "a", 1);
        assertThat(add(11, "a", 2)).isEqualTo("012");
    }

    @Test
    void aMessageForWhichThereWasNoRoomIsAnErrorOnlyIfItGoesOn() throws IOException {
        for (int i = 0; i <= ROOM_BYTES; i++) {
            add(i, "m" + i, 0);
        }
        assertThat(messages.heldBytes()).isEqualTo(ROOM_BYTES);

        assertThatThrownBy(() -> add(9, "m0", 1)).hasMessageContaining("sluice.max-memory");
    }

    /** Each message has three chunks, which are the digits of their ids. */
    private String add(long entry, String uuid, int id) throws IOException {
        ByteBuffer whole = messages.add(
                at(entry), chunk(uuid, id), UTF_8.encode(Integer.toString(id)), ROOM_BYTES - messages.heldBytes());
        return whole == null ? null : UTF_8.decode(whole).toString();
    }

    private static MessageMetadata chunk(String uuid, int id) {
        return new MessageMetadata()
                .setUuid(uuid)
                .setChunkId(id)
                .setNumChunksFromMsg(3)
                .setTotalChunkMsgSize(3)
                .setPublishTime(0);
    }

    private static Position at(long entry) {
        return new Position(7, entry);
    }
}
