package dev.sluice.upstream.kafka.produce;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.config.ClusterSettings;
import dev.sluice.config.ConfigFile;
import dev.sluice.config.Settings;
import dev.sluice.runtime.MemoryBudget;
import dev.sluice.store.StoreFixture;
import dev.sluice.store.log.Batch;
import dev.sluice.store.log.ChunkBuilder;
import dev.sluice.store.log.StoreClock;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.upstream.OutboundBatch;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.kafka.client.CompressionFallback;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.eclipse.microprofile.reactive.messaging.Message;

/** Runs the producer's real decisions and encoding between a simulated dispatcher, store and cluster. */
final class ProducerSimulation implements ProducerStore {
    private static final long START_OF_TIME = 1_800_000_000_000L;

    /** One local topic, as the store and the dispatcher see it. */
    static final class Lane {
        final List<String> values = new ArrayList<>();
        final Set<Long> deadLetters = new TreeSet<>();
        int cursor;
        int acked;
        int sent;
        int attempt;
        boolean probed;
        boolean ready;
        long retryAt;
        String error;
        PositionRange purged;
    }

    final Map<String, Lane> lanes = new TreeMap<>();
    final SimulatedKafka kafka;
    final SimulatedClock clock = new SimulatedClock();
    boolean linkUp = true;
    int topicFailures;

    /** Set once a topic has failed while the batches kept for others filled the window, so that its own were dropped. */
    boolean hasExceededKeptBytes;

    SimulatedTransport transport;

    private final MemoryBudget memory = new MemoryBudget(192 << 20);
    private final Random random;
    private final ClusterSettings cluster;
    private final long latencyMillis;
    private ProducerState state;
    private Sender sender;
    private byte[] syncedJournal;
    private long lastSyncAt;
    private int run;

    ProducerSimulation(Random random, String settings, String... topics) {
        this.random = random;
        this.kafka = new SimulatedKafka(random);
        this.latencyMillis = 1L + random.nextInt(random.nextBoolean() ? 5 : 400);
        String file = "sluice.cluster.c.servers=b:1,b:2\n" + settings.replaceAll("(?m)^(?=.)", "sluice.cluster.c.");
        this.cluster = Settings.read(new ConfigFile(null, "sluice.name=n\n" + file, Map.of()))
                .clusters()
                .get("c");
        Stream.of(topics).forEach(topic -> lanes.put(topic, new Lane()));
        crash();
    }

    /** Loses all that is not synced, and starts a new run. */
    void crash() {
        endSession();
        run++;
        lanes.values().forEach(lane -> lane.sent = lane.acked = lane.cursor);
        state = new ProducerState(
                ProducerSettings.of(cluster, "n", run),
                new CompressionFallback(cluster),
                new TransactionJournal(syncedJournal, "run" + run + "-", 0, this::cursor));
    }

    private void endSession() {
        if (sender != null) {
            sender = null;
            transport.close();
            state.endSession();
            lanes.values().forEach(this::rewind);
        }
    }

    private void rewind(Lane lane) {
        lane.attempt++;
        lane.sent = lane.acked;
        lane.probed = lane.ready = false;
        lane.retryAt = clock.now + 100 + random.nextInt(3_000);
        clock.after(lane.retryAt - clock.now, () -> {});
    }

    boolean isDrained() {
        return lanes.values().stream().allMatch(lane -> lane.cursor == lane.values.size());
    }

    void run(long millis) throws InterruptedException {
        long until = clock.now + millis;
        for (int steps = 0; clock.now < until; steps++) {
            assertThat(steps)
                    .as("steps, of which an endless loop would make too many")
                    .isLessThan(1_000_000);
            try {
                lanes.forEach(this::feed);
                clock.advance(Math.min(until, sender == null ? until : sender.step()));
            } catch (UpstreamException failure) {
                assertThat(failure.scope()).as(failure.reason()).isEqualTo(UpstreamException.Scope.LINK);
                endSession();
            }
        }
    }

    private void feed(String topic, Lane lane) {
        if (lane.sent == lane.values.size() || clock.now < lane.retryAt) {
            return;
        }
        if (sender == null) {
            transport = new SimulatedTransport(clock, kafka, random, () -> linkUp, latencyMillis);
            sender = new Sender(state, this, transport, random);
        }
        if (!lane.probed) {
            lane.probed = true;
            emit(lane, OutboundBatch.probe(topic), () -> lane.ready = true);
        }
        // One batch at a time, so that batches arrive at all stages of the earlier ones.
        if (lane.ready && lane.sent - lane.acked < 150) {
            int first = lane.sent;
            int end = Math.min(lane.values.size(), first + 1 + random.nextInt(30));
            lane.sent = end;
            emit(lane, read(topic, lane, first, end), () -> acked(lane, first, end));
            clock.after(random.nextInt(4), () -> {});
        }
    }

    private OutboundBatch read(String topic, Lane lane, int first, int end) {
        ChunkBuilder chunk = new ChunkBuilder(List.of("c"), name -> true, 1_000);
        lane.values
                .subList(first, end)
                .forEach(value -> chunk.add(StoreFixture.message(value).build()));
        BitSet all = new BitSet();
        all.set(0, end - first);
        Batch batch = new Batch(1, first, START_OF_TIME, 0, null, null, chunk.finish());
        return new OutboundBatch(topic, List.of(new OutboundBatch.Slice(batch, all, all, first)));
    }

    private void emit(Lane lane, OutboundBatch batch, Runnable onAck) {
        int attempt = lane.attempt;
        sender.accept(Message.of(
                batch,
                () -> answer(lane, attempt, onAck),
                failure -> answer(lane, attempt, () -> {
                    topicFailures++;
                    hasExceededKeptBytes |= !cluster.exactlyOnce()
                            && lanes.keySet().stream()
                                    .map(cluster::upstreamTopic)
                                    .filter(other -> !other.equals(cluster.upstreamTopic(batch.topic())))
                                    .anyMatch(other -> state.topic(other).batchBytes() >= cluster.windowBytes());
                    lane.error = failure.getMessage();
                    rewind(lane);
                })));
    }

    private CompletionStage<Void> answer(Lane lane, int attempt, Runnable action) {
        if (lane.attempt == attempt) {
            action.run();
            clock.after(0, () -> {});
        }
        return CompletableFuture.completedFuture(null);
    }

    private void acked(Lane lane, int first, int end) {
        assertThat(first).as("acks in order").isEqualTo(lane.acked);
        Set<String> committed = kafka.committed().stream().flatMap(List::stream).collect(Collectors.toSet());
        for (int position = first; position < end; position++) {
            assertThat(committed.contains(lane.values.get(position)) || lane.deadLetters.contains((long) position))
                    .as("%s is acknowledged only once it is stored", lane.values.get(position))
                    .isTrue();
        }
        lane.acked = end;
        lane.error = null;
        sync(() -> lane.cursor = end, synced -> {});
    }

    /** Writes are synced in order, and a crash loses those that are not. */
    private void sync(Runnable write, Consumer<Boolean> done) {
        int writingRun = run;
        Sender session = sender;
        lastSyncAt = Math.max(lastSyncAt, clock.now) + random.nextInt(10);
        clock.after(lastSyncAt - clock.now, () -> {
            if (run == writingRun) {
                write.run();
                if (sender == session) {
                    done.accept(true);
                }
            }
        });
    }

    @Override
    public StoreClock.Reading now() {
        return new StoreClock.Reading(START_OF_TIME + clock.now, clock.now, 0);
    }

    @Override
    public MemoryBudget memory() {
        return memory;
    }

    /** Returns the size of the record batches that the producer keeps for a topic. */
    long keptBytes(String topic) {
        return state.topic(topic).batchBytes();
    }

    @Override
    public boolean mayBePending(String localTopic, PositionRange range) {
        return range.to() > cursor(localTopic) && !range.equals(lanes.get(localTopic).purged);
    }

    private long cursor(String localTopic) {
        return lanes.get(localTopic).cursor;
    }

    @Override
    public void markDeadLetters(String localTopic, NavigableMap<Long, String> reasons, Consumer<Boolean> done) {
        sync(() -> lanes.get(localTopic).deadLetters.addAll(reasons.keySet()), done);
    }

    @Override
    public void saveJournal(byte[] journal, Consumer<Boolean> done) {
        sync(() -> syncedJournal = journal, done);
    }
}
