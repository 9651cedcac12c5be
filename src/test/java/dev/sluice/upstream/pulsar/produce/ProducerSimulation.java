package dev.sluice.upstream.pulsar.produce;

import dev.sluice.config.ClusterSettings;
import dev.sluice.config.ConfigFile;
import dev.sluice.config.Settings;
import dev.sluice.message.KeyValueEncodingType;
import dev.sluice.message.internal.RawMessageBuilder;
import dev.sluice.runtime.MemoryBudget;
import dev.sluice.runtime.TimeSource;
import dev.sluice.store.log.Batch;
import dev.sluice.store.log.ChunkBuilder;
import dev.sluice.upstream.OutboundBatch;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import dev.sluice.upstream.pulsar.client.Entry;
import dev.sluice.upstream.pulsar.client.ProducerHandle;
import dev.sluice.upstream.pulsar.client.PulsarErrors;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.eclipse.microprofile.reactive.messaging.Message;

/** A {@link TopicWriter} between a simple dispatcher and a {@link SimulatedBroker}, on a virtual clock. */
final class ProducerSimulation {
    private static final int MESSAGES_PER_CHUNK = 25;
    private static final int MAX_UNACKED = 6;

    private record Event(long at, long order, Runnable task) {}

    final SimulatedBroker broker = new SimulatedBroker();
    final List<Integer> valueSizes = new ArrayList<>();
    final Set<Long> deadLetters = new TreeSet<>();
    final List<String> nacks = new ArrayList<>();
    long wallClock = TimeSource.EARLIEST_PLAUSIBLE;
    boolean storageStalled;

    private final Random random;
    private final ClusterSettings cluster = cluster("compression=none", "batch-size=4K");
    private final Queue<Event> events =
            new PriorityQueue<>(Comparator.comparingLong(Event::at).thenComparingLong(Event::order));
    private final List<Batch> log = new ArrayList<>();
    private final Map<String, byte[]> state = new HashMap<>();
    private final long latencyMillis;
    private long now;
    private long order;
    private long runId = 1;
    private long syncedCursor;
    private Session session;

    ProducerSimulation(Random random) {
        this.random = random;
        this.latencyMillis = 1L + random.nextInt(20);
        this.session = new Session();
        tick();
    }

    static ClusterSettings cluster(String... settings) {
        String text = Stream.concat(Stream.of("servers=pulsar://127.0.0.1"), Stream.of(settings))
                .map(setting -> "sluice.cluster.c." + setting)
                .collect(Collectors.joining("\n"));
        return Settings.read(new ConfigFile(null, text, Map.of())).clusters().get("c");
    }

    /** Appends one chunk of messages, half of which have keys. */
    void append(IntSupplier valueSize) {
        ChunkBuilder chunk = new ChunkBuilder(List.of("c"), name -> true, 0);
        for (int i = 0; i < MESSAGES_PER_CHUNK; i++) {
            valueSizes.add(valueSize.getAsInt());
            chunk.add(new RawMessageBuilder()
                    .value(new byte[valueSizes.get(valueSizes.size() - 1)])
                    .rawKey(random.nextBoolean() ? null : new byte[] {(byte) random.nextInt()})
                    .build());
        }
        log.add(new Batch(runId, logEnd(), wallClock, 0, null, null, chunk.finish()));
    }

    private long logEnd() {
        return (long) log.size() * MESSAGES_PER_CHUNK;
    }

    long acked() {
        return session.acked;
    }

    /** Loses the agent's memory and all that it has not synced. What it has sent may still reach the broker. */
    void crash() {
        cutLink();
        session.alive = false;
        runId++;
        session = new Session();
    }

    void cutLink() {
        boolean sentStillArrives = random.nextBoolean();
        List.copyOf(session.producers).forEach(producer -> producer.disconnect(sentStillArrives));
    }

    void restartBroker() {
        List.copyOf(session.producers).forEach(producer -> producer.disconnect(false));
        events.removeIf(event -> event.task instanceof ToBroker);
        broker.restart();
    }

    void run(long millis) {
        long until = now + millis;
        while (events.element().at <= until) {
            Event event = events.remove();
            now = event.at;
            event.task.run();
        }
        now = until;
    }

    boolean drain() {
        for (int seconds = 0; seconds < 600 && session.acked < logEnd(); seconds++) {
            run(1_000);
        }
        return session.acked == logEnd();
    }

    private void after(long millis, Runnable task) {
        events.add(new Event(now + millis, order++, task));
    }

    private void tick() {
        broker.persist(storageStalled ? 0 : random.nextInt(12));
        syncedCursor = random.nextInt(20) == 0 ? session.acked : syncedCursor;
        session.dispatch();
        after(5, this::tick);
    }

    private interface ToBroker extends Runnable {}

    /** One life of the agent. */
    private final class Session implements TopicIo {
        final List<Producer> producers = new ArrayList<>();
        final TopicWriter writer = new TopicWriter(this, cluster, new BatchEncoder(cluster, "edge"));
        boolean alive = true;
        long acked = syncedCursor;
        long sent = acked;
        long lastSyncAt;
        long retryAt;
        int unacked;
        boolean probing;
        boolean ready;

        void dispatch() {
            if (!ready && !probing && now >= retryAt && sent < logEnd()) {
                probing = true;
                emit(OutboundBatch.probe("t"), () -> {
                    probing = false;
                    ready = true;
                });
            }
            while (ready && unacked < MAX_UNACKED && sent < logEnd()) {
                Batch batch = log.get((int) (sent / MESSAGES_PER_CHUNK));
                int from = (int) (sent - batch.first());
                BitSet inLane = new BitSet();
                inLane.set(from, Math.min(MESSAGES_PER_CHUNK, from + 1 + random.nextInt(MESSAGES_PER_CHUNK)));
                BitSet toSend = (BitSet) inLane.clone();
                inLane.stream()
                        .filter(index -> deadLetters.contains(batch.first() + index))
                        .forEach(toSend::clear);
                long end = batch.first() + inLane.length();
                if (toSend.isEmpty() && unacked > 0) {
                    return;
                }
                OutboundBatch outbound =
                        new OutboundBatch("t", List.of(new OutboundBatch.Slice(batch, inLane, toSend, sent)));
                sent = end;
                if (toSend.isEmpty()) {
                    acked = end;
                } else {
                    unacked++;
                    emit(outbound, () -> {
                        unacked--;
                        acked = end;
                    });
                }
            }
        }

        private void emit(OutboundBatch batch, Runnable onAck) {
            writer.accept(Message.of(
                    batch,
                    () -> {
                        onAck.run();
                        return CompletableFuture.completedFuture(null);
                    },
                    error -> {
                        nacks.add(error.getMessage());
                        ready = probing = false;
                        unacked = 0;
                        sent = acked;
                        retryAt = now + 500;
                        return CompletableFuture.completedFuture(null);
                    }));
        }

        private <T> CompletableFuture<T> later(long millis, Supplier<T> result) {
            CompletableFuture<T> future = new CompletableFuture<>();
            schedule(millis, () -> future.complete(result.get()));
            return future;
        }

        private CompletableFuture<?> sync(Runnable write) {
            lastSyncAt = Math.max(lastSyncAt, now + random.nextInt(30));
            return later(lastSyncAt - now, () -> {
                write.run();
                return true;
            });
        }

        @Override
        public long now() {
            return now;
        }

        @Override
        public MemoryBudget memory() {
            return new MemoryBudget(192 << 20);
        }

        @Override
        public long wallClock() {
            return wallClock;
        }

        @Override
        public void schedule(long delayMillis, Runnable task) {
            after(delayMillis, () -> {
                if (alive) {
                    task.run();
                }
            });
        }

        @Override
        public CompletableFuture<Integer> partitionCount() {
            return later(2 * latencyMillis, () -> broker.partitions);
        }

        @Override
        public CompletableFuture<?> ensureSchema(Route route, KeyValueEncodingType encoding) {
            throw new AssertionError("no message is a KeyValue");
        }

        @Override
        public String producerName(Route route, long run) {
            return route.producerName("edge", "c", run);
        }

        @Override
        public ProducerHandle openProducer(Route route, int partition, String name) {
            return new Producer(this, new SimulatedBroker.Source(partition, name));
        }

        @Override
        public CompletableFuture<?> ping() {
            return later(2 * latencyMillis, () -> true);
        }

        @Override
        public void stopSession() {
            throw new AssertionError("no failure concerns the whole cluster");
        }

        @Override
        public long cursor() {
            return syncedCursor;
        }

        @Override
        public long logEnd() {
            return ProducerSimulation.this.logEnd();
        }

        @Override
        public byte[] state(String name) {
            return state.get(name);
        }

        @Override
        public CompletableFuture<?> saveState(String name, byte[] content) {
            return sync(() -> state.put(name, content));
        }

        @Override
        public CompletableFuture<?> markDeadLetter(long position, String reason) {
            return sync(() -> deadLetters.add(position));
        }
    }

    private final class Producer implements ProducerHandle {
        private final Session owner;
        private final SimulatedBroker.Source source;
        private final CompletableFuture<Opened> opened = new CompletableFuture<>();
        private final CompletableFuture<UpstreamException> lost = new CompletableFuture<>();
        private final List<CompletableFuture<?>> answers = new ArrayList<>();
        private boolean reachesBroker = true;

        Producer(Session owner, SimulatedBroker.Source source) {
            this.owner = owner;
            this.source = source;
            owner.producers.add(this);
            toBroker(() -> {
                Opened result = new Opened(source.name(), broker.lastSequenceId(source), 1 << 20);
                toAgent(() -> opened.complete(result));
            });
        }

        private void toBroker(Runnable task) {
            after(latencyMillis, (ToBroker) () -> {
                if (reachesBroker) {
                    task.run();
                }
            });
        }

        private void toAgent(Runnable task) {
            owner.schedule(latencyMillis, () -> {
                if (!lost.isDone()) {
                    task.run();
                }
            });
        }

        void disconnect(boolean sentStillArrives) {
            UpstreamException cause = new UpstreamException(Scope.LINK, "the connection was closed");
            reachesBroker = sentStillArrives;
            owner.producers.remove(this);
            opened.completeExceptionally(cause);
            answers.forEach(answer -> answer.completeExceptionally(cause));
            lost.complete(cause);
        }

        @Override
        public CompletableFuture<Opened> opened() {
            return opened;
        }

        @Override
        public CompletableFuture<UpstreamException> lost() {
            return lost;
        }

        @Override
        public CompletableFuture<Answer> send(Entry entry) {
            if (lost.isDone()) {
                return CompletableFuture.failedFuture(lost.join());
            }
            CompletableFuture<Answer> result = new CompletableFuture<>();
            answers.add(result);
            toBroker(() -> broker.receive(
                    source,
                    entry,
                    answer -> toAgent(() -> {
                        if (answer == null) {
                            result.completeExceptionally(PulsarErrors.storageStalled());
                        } else {
                            result.complete(answer);
                        }
                    })));
            return result;
        }

        @Override
        public CompletableFuture<?> close() {
            toBroker(this::closeOnceAnswered);
            return lost;
        }

        private void closeOnceAnswered() {
            if (broker.hasUnpersisted(source)) {
                toBroker(this::closeOnceAnswered);
            } else {
                toAgent(() -> disconnect(false));
            }
        }
    }
}
