package dev.sluice.store.state;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.StoreFixture;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Keys;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class KafkaProducerStateStoreTest {
    @Test
    void deletesEveryExpiredEntryAndNoOther(@TempDir Path folder) {
        try (StoreFixture fixture = new StoreFixture(folder, "")) {
            fixture.store
                    .update(commit -> IntStream.range(0, 5_000)
                            .forEach(i -> new KafkaProducerStateStore(commit)
                                    .put(new ByteWriter().varint(i), new ByteWriter(), i % 10 == 0 ? 2_000 : 1_000)))
                    .join();
            fixture.advanceTime(1_500);

            KafkaProducerStateStore.deleteExpired(fixture.store).join();

            List<byte[]> left = new ArrayList<>();
            fixture.store
                    .update(commit ->
                            commit.writes().scanPrefix(ColumnFamily.DEFAULT, Keys.KAFKA, (key, value) -> left.add(key)))
                    .join();
            assertThat(left).hasSize(500);
        }
    }
}
