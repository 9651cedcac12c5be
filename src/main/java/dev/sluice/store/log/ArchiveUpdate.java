package dev.sluice.store.log;

import dev.sluice.store.rocks.WriteBatch;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What one commit moves into and out of the {@link ArchivedTopics}. Confined to the writer thread. */
final class ArchiveUpdate {
    private final TopicLog log;
    private boolean includesDeletedTopics;
    private List<TopicState> archived = List.of();

    ArchiveUpdate(TopicLog log) {
        this.log = log;
    }

    void includeDeletedTopics() {
        includesDeletedTopics = true;
    }

    /**
     * Takes the topics that the commit changes out of the archive and, if asked to, puts the other deleted ones in.
     *
     * @return the archive's new totals, or null if no topic moves
     */
    @Nullable
    TopicState write(WriteBatch writes, Map<String, PendingTopic> changedTopics, int unusedTopicId) {
        if (includesDeletedTopics) {
            archived = ArchivedTopics.candidates(log.topics()).stream()
                    .filter(topic -> !changedTopics.containsKey(topic.name()))
                    .toList();
        } else if (!log.hasRecord(ArchivedTopics.TOTALS)) {
            return null;
        }
        List<TopicState> revived = changedTopics.keySet().stream()
                .filter(name -> !log.hasRecord(name))
                .flatMap(name -> Stream.ofNullable(log.topic(name)))
                .toList();
        if (archived.isEmpty() && revived.isEmpty()) {
            return null;
        }
        PendingTopic changedTotals = changedTopics.get(ArchivedTopics.TOTALS);
        TopicState totals = changedTotals != null ? changedTotals.state : log.topic(ArchivedTopics.TOTALS);
        return ArchivedTopics.move(writes, archived, revived, totals, unusedTopicId);
    }

    /** Takes the archived topics out of memory, once the commit is synced. */
    void publish() {
        log.forget(archived);
    }
}
