package dev.sluice.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.runtime.MemoryLimit.NextCollection;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** Drives the limit with a model of the collector, in which a young collection copies all that survives it. */
class MemoryLimitTest implements MemoryLimit.LimitedProcess {
    private static final long MIB = 1 << 20;
    private static final long MAX = 192 * MIB;
    private static final long YOUNG = 16 * MIB;

    private long outsideHeap = 20 * MIB;
    private long live = 10 * MIB;
    private long garbage;
    private long peak;
    private int fullCollections;
    private NextCollection next;

    private long nanos;
    private long buffers;

    private final MemoryLimit limit = new MemoryLimit(new MemoryBudget(MAX), this);

    @Test
    void thePeakStaysWithinTheLimitWhileTheLiveObjectsLeaveRoomForAYoungGeneration() {
        Random random = new Random(1);
        for (int step = 0; step < 20_000; step++) {
            long bytes = random.nextLong(32 * MIB);
            nanos += random.nextLong(20_000_000_000L);
            switch (random.nextInt(5)) {
                case 0 -> live += limit.makeRoomFor(bytes) ? bytes : 0;
                case 1 -> outsideHeap += limit.makeRoomFor(bytes) ? bytes : 0;
                case 2 -> {
                    garbage += Math.min(bytes, live);
                    live -= Math.min(bytes, live);
                    outsideHeap -= Math.min(bytes, outsideHeap);
                }
                default -> fillYoungGeneration(bytes / 2);
            }
        }
        assertThat(peak).isBetween(MAX - YOUNG / 2, MAX);
    }

    @Test
    void aRequestIsRefusedOnlyIfACollectionCannotMakeRoom() {
        garbage = 150 * MIB;
        assertThat(limit.makeRoomFor(2 * MIB)).isTrue();
        assertThat(garbage).isZero();

        live = 130 * MIB;
        buffers = 10 * MIB;
        assertThat(limit.makeRoomFor(22 * MIB)).isTrue();
        assertThat(limit.makeRoomFor(23 * MIB)).isFalse();
    }

    @Test
    void forSomeTimeAfterALargeStepGarbageLeavesRoomForRocksDb() {
        live = 70 * MIB;
        limit.collect();
        garbage = 30 * MIB;
        assertThat(limit.afterCollection()).isEqualTo(NextCollection.YOUNG);

        assertThat(limit.makeRoomFor(8 * MIB)).isTrue();
        assertThat(garbage).isZero();
        garbage = 30 * MIB;
        assertThat(limit.afterCollection()).isEqualTo(NextCollection.RELEASING);
        nanos += 10_000_000_000L;
        assertThat(limit.afterCollection()).isEqualTo(NextCollection.YOUNG);
    }

    @Test
    void whatRocksDbIsAboutToAllocateCountsUntilItHasDoneSo() {
        live = 120 * MIB;
        Registration expected = limit.expect(32 * MIB);
        assertThat(limit.afterCollection()).isEqualTo(NextCollection.RELEASING);
        expected.close();
        assertThat(limit.afterCollection()).isEqualTo(NextCollection.YOUNG);
    }

    @Test
    void farFromTheLimitFullCollectionsAreRareAndTheHeapStaysSmall() {
        limit.collect();
        for (int i = 0; i < 100; i++) {
            assertThat(limit.makeRoomFor(8 * MIB)).isTrue();
            fillYoungGeneration(MIB);
        }
        assertThat(fullCollections).isBetween(5, 12);
        assertThat(peak).isLessThan(60 * MIB);
    }

    /** The survivors die soon after the collection. */
    private void fillYoungGeneration(long survivors) {
        peak = Math.max(peak, privateBytes() + YOUNG + (next == NextCollection.YOUNG ? survivors : 0));
        if (next == NextCollection.YOUNG) {
            garbage += survivors;
        } else {
            collect();
        }
        limit.afterCollection();
    }

    @Override
    public void collect() {
        garbage = 0;
        fullCollections++;
    }

    @Override
    public long privateBytes() {
        return outsideHeap + heapBytes();
    }

    @Override
    public long heapBytes() {
        return live + buffers + garbage;
    }

    @Override
    public void setNextCollection(NextCollection kind) {
        next = kind;
    }

    @Override
    public void dropBuffers() {
        garbage += buffers;
        buffers = 0;
    }

    @Override
    public long nanoTime() {
        return nanos;
    }
}
