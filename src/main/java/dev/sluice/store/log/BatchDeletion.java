package dev.sluice.store.log;

/**
 * A batch that is to be deleted from a log.
 *
 * @param end the position after its last message
 * @param evicted whether it is deleted before its retention has ended, to free space
 */
public record BatchDeletion(long end, int count, int storedBytes, boolean evicted) {
    public static BatchDeletion of(Batch batch, boolean evicted) {
        return new BatchDeletion(
                batch.end(), batch.chunk().count(), batch.chunk().storedBytes(), evicted);
    }
}
