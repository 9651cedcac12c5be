package dev.sluice.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.ByteWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ProducerNotesTest {
    @Test
    void aSweepDeletesEveryExpiredNoteAndNoOther(@TempDir Path folder) {
        try (Rig rig = new Rig(folder, "")) {
            rig.store
                    .update(commit -> IntStream.range(0, 5_000)
                            .forEach(i -> new ProducerNotes(commit)
                                    .put(new ByteWriter().varint(i), new ByteWriter(), i % 10 == 0 ? 2_000 : 1_000)))
                    .join();
            rig.pass(1_500);

            ProducerNotes.sweep(rig.store).join();

            List<byte[]> left = new ArrayList<>();
            rig.store
                    .update(commit ->
                            commit.writes.scanPrefix(Family.DEFAULT, Keys.KAFKA, (key, value) -> left.add(key)))
                    .join();
            assertThat(left).hasSize(500);
        }
    }
}
