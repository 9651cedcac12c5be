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

    /**
     * The extent of the log.
     *
     * @param start the place before its first entry
     * @param last its last entry. If it has none, the entry is -1.
     */
    record Bounds(Position start, Position last) {}

    PartitionLog(MirrorConnection connection, String name, PartitionCheckpoint checkpoint) {
        this.connection = connection;
        this.name = name;
        this.checkpoint = checkpoint;
    }

    String name() {
        return name;
    }

    /** @param subscription the name that the user has chosen, if any */
    BrokerConsumer open(
            Optional<String> subscription, boolean compacted, Position start, BrokerConsumer.Listener listener)
            throws ExecutionException, InterruptedException {
        try {
            return connection.await(
                    subscribe(subscription.orElseGet(() -> unique("reader")), compacted, start, listener));
        } catch (ExecutionException e) {
            if (subscription.isEmpty() || !(e.getCause() instanceof PulsarClientException.ConsumerBusyException)) {
                throw e;
            }
            // Another table is catching up under this name, or the broker has not yet noticed that a link is dead.
            return connection.await(subscribe(unique(subscription.get()), compacted, start, listener));
        }
    }

    private CompletableFuture<BrokerConsumer> subscribe(
            String subscription, boolean compacted, Position start, BrokerConsumer.Listener listener) {
        return connection.subscribe(
                new BrokerConsumer.Subscription(name, subscription, compacted, start), checkpoint.migratedTo, listener);
    }

    private static String unique(String prefix) {
        return prefix + "-"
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
        BrokerConsumer consumer = open(Optional.empty(), false, start, (from, position, frame) -> {});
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
        return subscribe(unique("reader"), compacted, start, listener).thenCompose(consumer -> {
            consumer.grant(1);
            connection.afterPause(SAMPLE_WAIT_MILLIS, first, () -> first.complete(Optional.empty()));
            return first.whenComplete((sample, error) -> {
                var unused = consumer.close();
            });
        });
    }
}
