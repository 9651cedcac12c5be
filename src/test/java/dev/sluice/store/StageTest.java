package dev.sluice.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StageTest {
    @Test
    void aStageThatLacksAPieceSaysSoAndCanStillBeEmptied(@TempDir Path folder) {
        try (Rig rig = new Rig(folder, "")) {
            rig.store
                    .update(commit -> Stream.of("a", "b")
                            .forEach(piece -> new Stage(commit, "x").add("t", piece.getBytes(UTF_8), 1)))
                    .join();
            assertThat(rig.store
                            .commit(commit -> new Stage(commit, "x").isWhole())
                            .join())
                    .isTrue();

            rig.store
                    .update(commit ->
                            commit.writes.delete(Family.DEFAULT, keys(commit).get(0)))
                    .join();
            assertThat(rig.store
                            .commit(commit -> new Stage(commit, "x").isWhole())
                            .join())
                    .isFalse();

            List<String> pieces = new ArrayList<>();
            rig.store
                    .update(commit -> new Stage(commit, "x").drain(piece -> pieces.add(new String(piece, UTF_8))))
                    .join();
            assertThat(pieces).containsExactly("b");
            assertThat(rig.store.commit(StageTest::keys).join()).isEmpty();
        }
    }

    private static List<byte[]> keys(Commit commit) {
        List<byte[]> keys = new ArrayList<>();
        commit.writes.scanPrefix(Family.DEFAULT, Keys.KAFKA, (key, value) -> keys.add(key));
        return keys;
    }
}
