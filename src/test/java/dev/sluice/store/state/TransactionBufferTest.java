package dev.sluice.store.state;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.store.StoreFixture;
import dev.sluice.store.log.Commit;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Keys;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TransactionBufferTest {
    @Test
    void aBufferThatHasLostARequestIsIncompleteAndCanBeDrained(@TempDir Path folder) {
        try (StoreFixture fixture = new StoreFixture(folder, "")) {
            fixture.store
                    .update(commit -> Stream.of("a", "b")
                            .forEach(
                                    request -> new TransactionBuffer(commit, "x").add("t", request.getBytes(UTF_8), 1)))
                    .join();
            assertThat(fixture.store
                            .commit(commit -> new TransactionBuffer(commit, "x").isComplete())
                            .join())
                    .isTrue();

            fixture.store
                    .update(commit -> commit.writes()
                            .delete(ColumnFamily.DEFAULT, keys(commit).get(0)))
                    .join();
            assertThat(fixture.store
                            .commit(commit -> new TransactionBuffer(commit, "x").isComplete())
                            .join())
                    .isFalse();

            List<String> requests = new ArrayList<>();
            fixture.store
                    .update(commit -> new TransactionBuffer(commit, "x")
                            .drain(request -> requests.add(new String(request, UTF_8))))
                    .join();
            assertThat(requests).containsExactly("b");
            assertThat(fixture.store.commit(TransactionBufferTest::keys).join()).isEmpty();
        }
    }

    private static List<byte[]> keys(Commit commit) {
        List<byte[]> keys = new ArrayList<>();
        commit.writes().scanPrefix(ColumnFamily.DEFAULT, Keys.KAFKA, (key, value) -> keys.add(key));
        return keys;
    }
}
