package dev.sluice.upstream.pulsar.mirror;

import dev.sluice.upstream.pulsar.client.BrokerConsumer;
import dev.sluice.upstream.pulsar.client.Position;
import dev.sluice.upstream.pulsar.mirror.CompactionHorizon.Sample;
import io.netty.buffer.ByteBufUtil;
import java.util.HexFormat;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.pulsar.client.api.PulsarClientException;
import org.jspecify.annotations.Nullable;

/** Opens the consumers of one partition, and asks its broker about its log. Its methods block. */
final class PartitionLog {
    /** The broker delivers neither markers nor aborted messages, so there may be no entry to wait for. */
    private static final long SAMPLE_WAIT_MILLIS = 2_000;

    private final MirrorConnection connection;
    private final String name;
    private final PartitionCheckpoint checkpoint;
    /** The name that the user has chosen, if any. */
    private final Optional<String> subscriptionName;

    /**
     * The extent of the log.
     *
     * @param start the place before its first entry
     * @param last its last entry. If it has none, the entry is -1.
     */
    record Bounds(Position start, Position last) {}

    PartitionLog(
            MirrorConnection connection,
            String name,
            PartitionCheckpoint checkpoint,
            Optional<String> subscriptionName) {
        this.subscriptionName = subscriptionName;
        this.connection = connection;
        this.name = name;
        this.checkpoint = checkpoint;
    }

    String name() {
        return name;
    }

    /** Only the consumer that follows the log has the user's name, since the others come and go. */
    BrokerConsumer open(boolean compacted, Position start, BrokerConsumer.Listener listener)
            throws ExecutionException, InterruptedException {
        if (!compacted && subscriptionName.isPresent()) {
            try {
                return connection.await(subscribe(subscriptionName.get(), false, start, listener));
            } catch (ExecutionException e) {
                // Another table may be catching up under the name, or the broker has not yet noticed a dead link.
                if (!(e.getCause() instanceof PulsarClientException.ConsumerBusyException)) {
                    throw e;
                }
            }
        }
        return connection.await(subscribe(uniqueName(), compacted, start, listener));
    }

    private CompletableFuture<BrokerConsumer> subscribe(
            String subscription, boolean compacted, Position start, BrokerConsumer.Listener listener) {
        return connection.subscribe(
                new BrokerConsumer.Subscription(name, subscription, compacted, start), checkpoint.migratedTo, listener);
    }

    /** A broker may allow a role only the subscriptions that start with a certain prefix. */
    private String uniqueName() {
        return subscriptionName.orElse("reader") + "-"
                + HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong());
    }

    Bounds bounds() throws ExecutionException, InterruptedException {
        BrokerConsumer.Progress progress = progressFrom(Position.EARLIEST);
        return new Bounds(progress.acknowledged(), progress.last());
    }

    /** A fully trimmed log has no last entry, but a consumer at its end still reports that position. */
    Position endOfEmptyLog() throws ExecutionException, InterruptedException {
        return progressFrom(Position.LATEST).acknowledged();
    }

    private BrokerConsumer.Progress progressFrom(Position start) throws ExecutionException, InterruptedException {
        BrokerConsumer consumer =
                connection.await(subscribe(uniqueName(), false, start, (from, position, frame) -> {}));
        BrokerConsumer.Progress progress = connection.await(consumer.fetchProgress());
        var unused = consumer.close();
        return progress;
    }

    /** See {@link CompactionHorizon}. */
    @Nullable
    Position findCompactedEntry(Bounds bounds) throws ExecutionException, InterruptedException {
        return CompactionHorizon.findLowerBound(bounds.start.ledger(), bounds.last, from -> {
            CompletableFuture<Optional<Sample>> log = sample(false, from);
            CompletableFuture<Optional<Sample>> compacted = sample(true, from);
            return new CompactionHorizon.Samples(
                    connection.await(log).orElse(null),
                    connection.await(compacted).orElse(null));
        });
    }

    private CompletableFuture<Optional<Sample>> sample(boolean compacted, Position start) {
        CompletableFuture<Optional<Sample>> first = new CompletableFuture<>();
        BrokerConsumer.Listener listener = (from, position, frame) ->
                first.complete(Optional.of(new Sample(position, ByteBufUtil.hashCode(frame))));
        return subscribe(uniqueName(), compacted, start, listener).thenCompose(consumer -> {
            consumer.grant(1);
            connection.afterPause(SAMPLE_WAIT_MILLIS, first, () -> first.complete(Optional.empty()));
            return first.whenComplete((sample, error) -> {
                var unused = consumer.close();
            });
        });
    }
}
