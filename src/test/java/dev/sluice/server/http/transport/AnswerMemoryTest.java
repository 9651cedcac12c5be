package dev.sluice.server.http.transport;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.runtime.MemoryBudget;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;

class AnswerMemoryTest {
    private static final int MIB = 1 << 20;

    private final MemoryBudget budget = new MemoryBudget(MemoryBudget.DEFAULT_BYTES);
    private final AnswerMemory.LargeParts largeParts = new AnswerMemory.LargeParts();

    @Test
    void laterAnswersFromThePathOfALargeOneReserveBeforeTheyRead() {
        answer("/small", 100_000);
        answer("/large", 8 * MIB);

        assertThat(largeParts.contains("/small")).isFalse();
        assertThat(largeParts.contains("/large")).isTrue();
        try (AnswerMemory later = new AnswerMemory(budget, largeParts, "/large")) {
            assertThat(later.reserve(true, () -> {})).isTrue();
            assertThat(budget.large().usedBytes()).isGreaterThanOrEqualTo(AnswerMemory.toRead(8 * MIB));
        }
    }

    private void answer(String path, int bytes) {
        try (AnswerMemory memory = new AnswerMemory(budget, largeParts, path)) {
            assertThat(memory.tryHold(ResponsePart.of(ByteBuffer.allocate(bytes))))
                    .isTrue();
        }
    }
}
