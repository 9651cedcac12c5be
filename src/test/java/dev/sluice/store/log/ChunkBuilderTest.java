package dev.sluice.store.log;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.RawMessageBuilder;
import dev.sluice.store.StoreFixture;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class ChunkBuilderTest {
    @Test
    void payloadsThatShareAnArrayOrStayInTheCompressorsAreReadBackWhole() {
        StoreFixture.loadNativeLibraries();
        Random random = new Random(1);
        ChunkBuilder builder = new ChunkBuilder(List.of("c"), name -> true, 0);
        List<byte[]> values = new ArrayList<>();
        List<Chunk> chunks = new ArrayList<>();
        for (int i = 0; i < 45; i++) {
            byte[] value = new byte[20_000 + random.nextInt(i % 5 == 0 ? 1_500_000 : 300_000)];
            random.nextBytes(value);
            // Some values do not shrink, some hardly, and some by half.
            Arrays.fill(value, 0, value.length / 20 * new int[] {0, 1, 10}[i % 3], (byte) 0);
            values.add(value);
            builder.add(new RawMessageBuilder().rawValue(ByteBuffer.wrap(value)).build());
            chunks.add(builder.take());
        }

        assertThat(chunks).anyMatch(chunk -> chunk.payload().position() > 0);
        for (int i = 0; i < chunks.size(); i++) {
            Chunk stored = Chunk.read(new ByteReader(chunks.get(i).encodeAfter(new ByteWriter())));
            for (Chunk chunk : List.of(chunks.get(i), stored)) {
                StoredMessage message = chunk.messages(0, 0, 0).get(0);
                assertThat(Arrays.mismatch(message.getData(), values.get(i))).isEqualTo(-1);
            }
        }
    }
}
