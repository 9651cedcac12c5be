package dev.sluice.intake;

import dev.sluice.config.MemorySettings;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Message;
import dev.sluice.message.internal.JsonMessageReader;
import dev.sluice.message.internal.RawMessageBuilder;
import dev.sluice.message.internal.TextInput;
import dev.sluice.message.internal.text.Text;
import dev.sluice.store.Store;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.StoreClock;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.state.ImportRecord;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Imports some lines of an export. A bad line refuses the whole request. Each topic's messages are stored atomically,
 * with the record that they were imported, so a request can always be repeated.
 *
 * <p>An imported message carries its first agent's id and name as headers, like a message that another agent has
 * relayed. It gets a new position in this agent's log, so brokers do not take it for a duplicate.
 */
public final class ImportRequest {
    /** The name under which an export lists the clusters of a message that was accepted while none was configured. */
    private static final List<String> UNASSIGNED = List.of(TopicState.displayName(TopicState.placeholder(null)));

    private final Store store;
    private final Router router;
    private final TagResolver resolver;
    private final Consumer<String> checkWritable;
    private final Runnable onDelayed;
    private final BiConsumer<Commit, AcknowledgedImport> onAcknowledged;
    private final MemorySettings limits;
    private final ImportOptions options;
    private final StoreClock.Reading now;
    private final Map<String, TopicImport> topics = new LinkedHashMap<>();
    private final RequestSize size;
    private @Nullable TopicImport current;
    private long imported;
    private long pending;
    private long duplicates;
    private long skipped;
    private long progressUnknown;
    private boolean endsExport = true;

    ImportRequest(
            Store store,
            Router router,
            Consumer<String> checkWritable,
            Runnable onDelayed,
            BiConsumer<Commit, AcknowledgedImport> onAcknowledged,
            MemorySettings limits,
            ImportOptions options) {
        this.store = store;
        this.router = router;
        this.resolver = router.resolver();
        this.checkWritable = checkWritable;
        this.onDelayed = onDelayed;
        this.onAcknowledged = onAcknowledged;
        this.limits = limits;
        this.options = options;
        this.now = store.clock().now();
        this.size = new RequestSize(limits.maxRequestBytes());
    }

    /** Reads and checks the lines. See {@link AppendRequestBuilder#onGrowth} for the listener. */
    public void read(byte[] body, int length, LongConsumer onGrowth) {
        size.onGrowth(onGrowth);
        JsonMessageReader reader =
                JsonMessageReader.verbatim(TextInput.of(body, length, limits.maxMessageBytes()), ImportLine.FIELDS);
        long linesBefore = options.firstLine() - 1;
        try {
            for (Message message = reader.next(); message != null; message = reader.next()) {
                add(ImportLine.of(message, reader.otherFields(), linesBefore + reader.line(), options.source()));
            }
        } catch (InvalidMessageException e) {
            throw atLine(e, linesBefore + (e.line() > 0 ? e.line() : reader.line()));
        }
        switchTo(null);
    }

    /** Replaces the number of a line in the request by its number in the file. */
    private static InvalidMessageException atLine(InvalidMessageException error, long line) {
        InvalidMessageException plain = error.isOverLimit()
                ? InvalidMessageException.overLimit(error.field(), error.reason())
                : new InvalidMessageException(error.field(), error.reason());
        return plain.atLine(line);
    }

    private void add(ImportLine line) {
        endsExport = !line.statesProgress() || line.fields().flag("last");
        TopicImport topic = topics.computeIfAbsent(line.topic(), name -> {
            checkWritable.accept(name);
            return new TopicImport(store, name, resolver, size);
        });
        switchTo(topic);
        if (topic.isDuplicate(line)) {
            duplicates++;
            return;
        }
        AppendRequestBuilder.checkSize(line.message(), limits.maxMessageBytes());
        RawMessageBuilder message = line.toBuilder();
        ImportRecord loss = topic.lossOf(line);
        List<String> destinations = withoutDelivered(destinations(line), loss);
        if (destinations.isEmpty() && line.isCopy()) {
            skipped++;
            return;
        }
        topic.add(
                line,
                withTagsFor(destinations, line.message().getReplicationClusters(), message),
                destinations,
                loss,
                now);
        imported++;
        pending += destinations.isEmpty() || line.state() == ImportLine.State.DEAD_LETTER ? 0 : 1;
        progressUnknown += line.statesProgress() || line.state() != ImportLine.State.STORED ? 0 : 1;
    }

    /** Leaves out the clusters that had got the message before a repair lost it. */
    private static List<String> withoutDelivered(List<String> destinations, @Nullable ImportRecord loss) {
        return loss == null
                ? destinations
                : destinations.stream()
                        .filter(cluster -> !loss.clusters().contains(cluster))
                        .toList();
    }

    /** Only one topic at a time keeps a buffer for further messages. */
    private void switchTo(@Nullable TopicImport next) {
        if (current != null && current != next) {
            current.closeChunk();
        }
        current = next;
    }

    /** Returns this agent's clusters that the message goes to. */
    private List<String> destinations(ImportLine line) {
        List<String> exported = line.pending();
        List<String> tags = line.message().getReplicationClusters();
        if (line.message().isReplicationDisabled()) {
            return List.of();
        }
        if (exported == null && !tags.isEmpty()) {
            exported = tags.stream().filter(tag -> !resolver.isReached(tag)).toList();
        }
        List<String> clusters = exported == null ? null : options.rename(exported);
        if (clusters == null || (clusters.equals(UNASSIGNED) && !resolver.isCluster(clusters.get(0)))) {
            return resolver.defaults(line.topic(), store.topic(line.topic()));
        }
        for (String cluster : clusters) {
            if (!resolver.isCluster(cluster)) {
                throw new InvalidMessageException(
                        null,
                        "the message is for cluster " + Text.quote(cluster)
                                + ", which this agent does not have; configure that cluster, or name another one with --cluster OLD=NEW (in HTTP: clusters=OLD=NEW)");
            }
        }
        return clusters;
    }

    /** Tags decide where a message goes, so those of the clusters that already have it are removed. */
    private Message withTagsFor(List<String> destinations, List<String> exportedTags, RawMessageBuilder message) {
        if (exportedTags.isEmpty()) {
            return message.build();
        }
        Set<String> tags = new LinkedHashSet<>(options.rename(exportedTags));
        tags.removeIf(tag -> destinations.isEmpty() || (resolver.isCluster(tag) && !destinations.contains(tag)));
        tags.addAll(destinations);
        return message.replicationClusters(List.copyOf(tags))
                .disableReplication(tags.isEmpty())
                .build();
    }

    /** Returns about how much memory the request takes, once it has been read. */
    public long memoryBytes() {
        return size.memoryBytes();
    }

    /** Stores the lines that were read. Call it once. The future completes after the sync. */
    public CompletableFuture<ImportResult> commit() {
        long outOfOrder =
                topics.values().stream().mapToLong(TopicImport::outOfOrder).sum();
        ImportResult result =
                new ImportResult(imported, pending, duplicates, skipped, progressUnknown, outOfOrder, endsExport);
        return forEachTopic((topic, commit) -> {
                    if (router.resolverFor(commit) != resolver) {
                        throw new StoreException("the settings were reloaded during the request; send it again");
                    }
                    topic.store(commit, onDelayed, onAcknowledged);
                })
                .thenApply(stored -> result);
    }

    /** See {@link Intake#whenWritten}. */
    public CompletableFuture<?> whenWritten() {
        return forEachTopic((topic, commit) -> {});
    }

    private CompletableFuture<Void> forEachTopic(BiConsumer<TopicImport, Commit> change) {
        return CompletableFuture.allOf(topics.values().stream()
                .filter(topic -> !topic.isEmpty())
                .map(topic -> store.accept(topic.name(), commit -> {
                    change.accept(topic, commit);
                    return true;
                }))
                .toArray(CompletableFuture<?>[]::new));
    }
}
