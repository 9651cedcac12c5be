package dev.sluice.forward;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.runtime.MemoryPool;
import org.junit.jupiter.api.Test;

class ForwardingMemoryTest {
    private static final long LARGE = 16 << 20;

    private final ForwardingMemory memory = new ForwardingMemory(new MemoryPool(16 << 20), 3);
    private final ForwardingMemory.Share first = memory.newShare();
    private final ForwardingMemory.Share second = memory.newShare();
    private final ForwardingMemory.Share third = memory.newShare();

    @Test
    void aStalledClusterLeavesRoomForAnothersLargeMessage() {
        assertThat(first.tryAdd(14 << 20, 0)).isTrue();
        assertThat(first.tryAdd(LARGE, 0)).isFalse();
        assertThat(second.tryAdd(LARGE, 0)).isTrue();
    }

    @Test
    void clustersTakeTurnsWithLargeMessages() {
        assertThat(first.tryAdd(LARGE, 0)).isTrue();
        assertThat(second.tryAdd(LARGE, 0)).isTrue();
        assertThat(third.tryAdd(LARGE, 0)).isFalse();
        assertThat(third.tryAdd(1 << 20, 0)).isTrue();

        first.release(LARGE);
        assertThat(first.tryAdd(LARGE, 10)).isFalse();
        assertThat(third.tryAdd(LARGE, 50)).isTrue();
    }

    @Test
    void aClusterThatStopsAskingLosesItsTurn() {
        assertThat(first.tryAdd(LARGE, 0)).isTrue();
        assertThat(second.tryAdd(LARGE, 0)).isTrue();
        assertThat(third.tryAdd(LARGE, 0)).isFalse();

        first.releaseAll();
        assertThat(first.tryAdd(LARGE, 2_000)).isTrue();
    }
}
