package dev.sluice.store.retention;

/**
 * The part of a topic's log from which batches were deleted, and which therefore needs a compaction.
 *
 * @param bytes the stored size of the deleted batches
 */
record DeletedRange(int topicId, long first, long end, long bytes) {
    DeletedRange merge(DeletedRange other) {
        return new DeletedRange(topicId, Math.min(first, other.first), Math.max(end, other.end), bytes + other.bytes);
    }
}
