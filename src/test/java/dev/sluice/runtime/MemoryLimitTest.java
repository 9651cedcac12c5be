package dev.sluice.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Random;
import org.junit.jupiter.api.Test;

/** Drives the limit with a model of the collector, in which a young collection copies all that survives it. */
class MemoryLimitTest implements MemoryLimit.LimitedProcess {
    private static final long MIB = 1 << 20;
    private static final long MAX = 192 * MIB;
    private static final long YOUNG = 16 * MIB;

    private long outsideHeap = 24 * MIB;
    private long live = 10 * MIB;
    private long garbage;
    private long peak;
    private int fullCollections;
    private long fullAbove;
    private long nanos;
    private long buffers;
    private final MemoryLimit limit = new MemoryLimit(new MemoryBudget(MAX), this);

    /** The margin is for a read of the largest value, and for ordinary work outside the heap. */
    @Test
    void thePeakKeepsItsMarginEvenIfMostCollectionsGoUnnoticed() {
        Random random = new Random(1);
        for (int step = 0; step < 20_000; step++) {
            long bytes = random.nextLong(32 * MIB);
            nanos += random.nextLong(1_000_000_000L);
            switch (random.nextInt(5)) {
                case 0 -> live += limit.makeRoomFor(bytes) ? bytes : 0;
                case 1 -> outsideHeap += limit.makeRoomFor(bytes) ? bytes : 0;
                case 2 -> {
                    garbage += Math.min(bytes, live);
                    live -= Math.min(bytes, live);
                    outsideHeap -= Math.min(bytes, outsideHeap);
                }
                default -> {
                    for (int unnoticed = random.nextInt(10); unnoticed >= 0; unnoticed--) {
                        fillYoungGeneration(bytes / 2);
                    }
                    limit.afterCollection();
                }
            }
        }
        assertThat(peak).isBetween(MAX - 32 * MIB, MAX - 24 * MIB);
    }

    @Test
    void aRequestIsRefusedOnlyIfACollectionCannotMakeRoom() {
        garbage = 150 * MIB;
        assertThat(limit.makeRoomFor(2 * MIB)).isTrue();
        assertThat(garbage).isZero();
        live = 106 * MIB;
        buffers = 10 * MIB;
        assertThat(limit.makeRoomFor(22 * MIB)).isTrue();
        assertThat(limit.isShort()).isFalse();
        assertThat(limit.makeRoomFor(23 * MIB)).isFalse();
    }

    @Test
    void theLargestReadFitsEvenIfLastingMemoryHasTakenAPartOfTheHeadroom() {
        live = 142 * MIB;
        limit.collect();
        for (int read = 0; read < 16; read++) {
            garbage += MIB;
            limit.makeRoomForRead();
            assertThat(privateBytes() + 16 * MIB).isLessThanOrEqualTo(MAX - 6 * MIB);
        }
        assertThat(fullCollections).isEqualTo(4);
    }

    @Test
    void aReadCollectsNothingWhileTheHeadroomHasRoomForIt() {
        live = 124 * MIB;
        limit.collect();
        garbage = YOUNG;
        limit.makeRoomForRead();
        assertThat(garbage).isEqualTo(YOUNG);
    }

    @Test
    void connectionsAreRefusedOnlyWhileLiveObjectsUseTheHeadroom() {
        garbage = 150 * MIB;
        limit.measure();
        assertThat(limit.hasRoomForConnection()).isTrue();

        live = 129 * MIB;
        limit.collect();
        live = 10 * MIB;
        assertThat(limit.hasRoomForConnection()).isFalse();
        assertThat(fullCollections).isEqualTo(2);

        nanos += MemoryLimit.RECHECK_NANOS;
        assertThat(limit.hasRoomForConnection()).isTrue();
    }

    @Test
    void connectionsThatAreNotYetServedCountAgainstFurtherOnes() {
        live = 120 * MIB;
        limit.collect();
        Registration first = limit.expectConnection(8 * MIB);
        assertThat(limit.hasRoomForConnection()).isTrue();
        Registration second = limit.expectConnection(1);
        assertThat(limit.hasRoomForConnection()).isFalse();

        first.close();
        second.close();
        assertThat(limit.hasRoomForConnection()).isTrue();
        assertThat(fullCollections).isOne();
    }

    @Test
    void connectionsAreRefusedEvenIfNoCollectionIsReported() {
        while (live < MAX && limit.hasRoomForConnection()) {
            live += MIB;
        }
        assertThat(live).isEqualTo(137 * MIB);
        assertThat(fullCollections).isOne();
    }

    @Test
    void theHeapKeepsTheHeadroomEvenIfNothingIsUsedOutsideIt() {
        outsideHeap = 0;
        live = 120 * MIB;
        assertThat(limit.makeRoomFor(8 * MIB)).isTrue();
        assertThat(limit.makeRoomFor(9 * MIB)).isFalse();
    }

    @Test
    void aShortageOutlastsARefusal() {
        assertThat(limit.makeRoomFor(MAX)).isFalse();
        limit.measure();
        assertThat(limit.isShort()).isTrue();
        nanos += MemoryLimit.SHORTAGE_NANOS;
        limit.measure();
        assertThat(limit.isShort()).isFalse();
    }

    @Test
    void aRefusedRequestDoesNotMakeLaterCollectionsFull() {
        live = 70 * MIB;
        assertThat(limit.makeRoomFor(64 * MIB)).isFalse();
        fillYoungGeneration(MIB);

        assertThat(limit.isTight()).isFalse();
        assertThat(fullCollections).isOne();
    }

    @Test
    void refusalsOfOrdinaryWorkShareOneCollection() {
        live = MAX;
        limit.makeRoomFor(MIB);
        limit.makeRoomFor(MIB);
        assertThat(fullCollections).isOne();
        nanos += MemoryLimit.COLLECTION_PAUSE_NANOS;
        limit.makeRoomFor(MIB);
        limit.makeRoomFor(8 * MIB);
        assertThat(fullCollections).isEqualTo(3);
    }

    @Test
    void whatRocksDbIsAboutToAllocateCountsUntilItHasDoneSo() {
        live = 100 * MIB;
        Registration expected = limit.expect(32 * MIB);
        limit.measure();
        assertThat(limit.isTight()).isTrue();
        expected.close();
        limit.measure();
        assertThat(limit.isTight()).isFalse();
    }

    @Test
    void farFromTheLimitFullCollectionsAreRareAndTheHeapStaysSmall() {
        limit.collect();
        for (int i = 0; i < 100; i++) {
            assertThat(limit.makeRoomFor(8 * MIB)).isTrue();
            fillYoungGeneration(MIB);
            limit.afterCollection();
        }
        assertThat(fullCollections).isBetween(5, 12);
        assertThat(peak).isLessThan(60 * MIB);
    }

    /** A measurement that comes late also counts the objects that were made since the collection. */
    @Test
    void lateMeasurementsDoNotLetGarbagePileUp() {
        limit.collect();
        for (int i = 0; i < 100; i++) {
            fillYoungGeneration(2 * MIB);
            garbage += 4 * MIB;
            limit.afterCollection();
            garbage -= 4 * MIB;
        }
        assertThat(peak).isLessThan(70 * MIB);
    }

    /** The survivors die soon after the collection. */
    private void fillYoungGeneration(long survivors) {
        boolean isFull = heapBytes() + YOUNG > fullAbove;
        peak = Math.max(peak, privateBytes() + YOUNG + (isFull ? 0 : survivors));
        if (isFull) {
            collect();
        } else {
            garbage += survivors;
        }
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
    public void steerCollector(long fullAboveBytes, boolean releases) {
        fullAbove = fullAboveBytes;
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
