package dev.sluice.store.log;

import java.util.List;
import java.util.Set;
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
    TopicState write(Commit commit, Set<String> changedTopics, int unusedTopicId) {
        if (includesDeletedTopics) {
            archived = ArchivedTopics.candidates(log.topics()).stream()
                    .filter(topic -> !changedTopics.contains(topic.name()))
                    .toList();
        } else if (!log.hasRecord(ArchivedTopics.TOTALS)) {
            return null;
        }
        List<TopicState> revived = changedTopics.stream()
                .filter(name -> !log.hasRecord(name))
                .flatMap(name -> Stream.ofNullable(log.topic(name)))
                .toList();
        if (archived.isEmpty() && revived.isEmpty()) {
            return null;
        }
        return ArchivedTopics.move(
                commit.writes(), archived, revived, commit.findTopic(ArchivedTopics.TOTALS), unusedTopicId);
    }

    /** Takes the archived topics out of memory, once the commit is synced. */
    void publish() {
        log.forget(archived);
    }
}
