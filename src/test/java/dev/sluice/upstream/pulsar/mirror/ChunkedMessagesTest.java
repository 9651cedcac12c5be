package dev.sluice.upstream.pulsar.mirror;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.upstream.pulsar.client.ReceivedEntry;
import java.time.Duration;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ChunkedMessagesTest {
    private static final int MAX_BYTES = 100;

    private final ChunkedMessages messages = new ChunkedMessages();

    @Test
    void aReaderStartsAtTheFirstChunkUntilItsMessageHasBeenRead() {
        chunk(1, "a", true, false);
        chunk(3, "b", true, false);
        chunk(5, "a", false, true);

        messages.onRead(at(4));
        ByteWriter checkpoint = new ByteWriter();
        messages.write(checkpoint);
        ChunkedMessages restarted = new ChunkedMessages();
        restarted.read(new ByteReader(checkpoint.toArray()));
        assertThat(restarted.startFor(at(4))).isEqualTo(at(1));

        messages.onRead(at(5));
        assertThat(messages.startFor(at(5))).isEqualTo(at(3));
        assertThat(messages.startFor(at(2))).isEqualTo(at(2));
    }

    @Test
    void abandonedMessagesAreGivenUpByAgeAndBySize() {
        IntStream.rangeClosed(1, 3).forEach(entry -> chunk(entry, "m" + entry, true, false));
        assertThat(messages.startFor(at(9))).isEqualTo(at(2));

        messages.onEntry(new ReceivedEntry(0, 7, 9, 1, Duration.ofHours(2).toMillis(), null), MAX_BYTES);
        assertThat(messages.startFor(at(9))).isEqualTo(at(9));
    }

    private void chunk(long entry, String uuid, boolean isFirst, boolean isLast) {
        messages.onEntry(
                new ReceivedEntry(0, 7, entry, 1, 0, new ReceivedEntry.Chunk(uuid, isFirst, isLast, 40)), MAX_BYTES);
    }

    private static Position at(long entry) {
        return new Position(7, entry, 0);
    }
}
