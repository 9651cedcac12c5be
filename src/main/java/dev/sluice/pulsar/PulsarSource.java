package dev.sluice.pulsar;

import dev.sluice.config.TableSettings;
import dev.sluice.forward.Fault;
import dev.sluice.forward.Uplink;
import dev.sluice.message.ByteReader;
import dev.sluice.message.ByteWriter;
import dev.sluice.message.StoredMessage;
import dev.sluice.table.Source;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.ReaderBuilder;
import org.apache.pulsar.client.impl.conf.ClientConfigurationData;
import org.jspecify.annotations.Nullable;

/** Reads a topic for a mirror, with a stock reader on a {@link Trail} through each partition. */
public final class PulsarSource implements Source {
    public static final Opener OPENER = PulsarSource::new;

    private static final int PAGE_MESSAGES = 5_000;
    private static final int PAGE_BYTES = 1 << 20;
    private static final long POLL_MILLIS = 1_000;

    private static final long LOOK_MILLIS = 20;

    private final Uplink uplink;
    private final TableSettings table;
    private final List<Trail> trails = new ArrayList<>();
    private final Inlet inlet = new Inlet();
    private final Semaphore arrivals = new Semaphore(0);
    private final Unpacker unpacker;
    private @Nullable Connection connection;
    private int queueSize;
    private int turn;

    private PulsarSource(Uplink uplink, TableSettings table, byte[] checkpoint) {
        this.uplink = uplink;
        this.table = table;
        ByteReader in = new ByteReader(checkpoint);
        this.unpacker = new Unpacker(
                uplink.settings().encryption(), table.cryptoFailureAction(), in.hasMore() ? in.varint() : 0);
        if (in.hasMore()) {
            trails.addAll(in.list(() -> Trail.read(this, in)));
        }
    }

    @Override
    public void findEnd() throws Exception {
        if (unpacker.hasNewKeys()) {
            throw new Outdated("messages were withheld, and the keys have changed");
        }
        if (connection == null) {
            ClientConfigurationData config = ClientSettings.client(uplink.settings());
            // An answer may be queued behind megabytes on a slow link, so only silence counts as failure.
            config.setOperationTimeoutMs(TimeUnit.HOURS.toMillis(1));
            config.setKeepAliveIntervalSeconds((int) Math.max(1, Source.quietMillis(uplink.settings()) / 1000));
            connection = new Connection(config, bytes -> {}, inlet);
        }
        List<String> partitions = await(connection.client.getPartitionsForTopic(table.topic()));
        if (partitions.size() < trails.size()) {
            throw new Outdated("its topic was created anew");
        }
        queueSize = uplink.settings().maxRate() > 0 ? 10 : Math.max(50, 1_000 / partitions.size());
        for (int i = 0; i < partitions.size(); i++) {
            if (i == trails.size()) {
                trails.add(new Trail(this));
            }
            trails.get(i).findEnd(partitions.get(i));
        }
    }

    @Override
    public boolean isAtEnd() {
        return trails.stream().allMatch(Trail::isAtEnd);
    }

    @Override
    public List<StoredMessage> poll() throws Exception {
        List<StoredMessage> page = new ArrayList<>();
        arrivals.drainPermits();
        boolean wasAtEnd = isAtEnd();
        if (!fill(page) && wasAtEnd == isAtEnd()) {
            inlet.admitMore();
            var unused = arrivals.tryAcquire(wasAtEnd ? POLL_MILLIS : LOOK_MILLIS, TimeUnit.MILLISECONDS);
            fill(page);
        }
        if (trails.stream().anyMatch(Trail::wasDisconnected)) {
            throw new Fault(Fault.Scope.LINK, "the connection was closed");
        }
        return page;
    }

    /** Says whether there was any message, be it one that gives no row. */
    private boolean fill(List<StoredMessage> page) throws Exception {
        long bytes = 0;
        int count = 0;
        for (int idle = 0; idle < trails.size() && count < PAGE_MESSAGES && bytes < PAGE_BYTES; ) {
            int partition = turn % trails.size();
            Message<byte[]> message = trails.get(partition).poll();
            if (message == null) {
                idle++;
                turn = partition + 1;
            } else {
                unpacker.unpack(message, partition, page);
                bytes += message.size();
                count++;
            }
        }
        turn++;
        return count > 0;
    }

    ReaderBuilder<byte[]> newReader() {
        ReaderBuilder<byte[]> builder =
                Objects.requireNonNull(connection).client.newReader().receiverQueueSize(queueSize);
        return table.subscriptionName().map(builder::subscriptionName).orElse(builder);
    }

    <T> T await(CompletableFuture<T> answer) throws ExecutionException, InterruptedException {
        CompletableFuture<?> outcome = CompletableFuture.anyOf(answer, Objects.requireNonNull(connection).tlsFailure);
        long heard = inlet.bytes();
        long heardAt = now();
        while (true) {
            inlet.admitMore();
            try {
                outcome.get(LOOK_MILLIS, TimeUnit.MILLISECONDS);
                return answer.get();
            } catch (TimeoutException e) {
                if (inlet.bytes() - heard > 1 << 10) {
                    heard = inlet.bytes();
                    heardAt = now();
                } else if (now() - heardAt > uplink.settings().requestTimeoutMillis()) {
                    throw Fault.silence(uplink.settings());
                }
            }
        }
    }

    Spot lastCursor() {
        return Objects.requireNonNull(connection).lastCursor;
    }

    long now() {
        return uplink.clocks().elapsed();
    }

    @Override
    public byte[] checkpoint() {
        ByteWriter out = new ByteWriter().varint(unpacker.failedKeys());
        return out.list(trails, trail -> trail.write(out)).toArray();
    }

    @Override
    public long receivedBytes() {
        return inlet.bytes();
    }

    @Override
    public long takeUndecryptable() {
        return unpacker.takeFailures();
    }

    @Override
    public void wake() {
        arrivals.release();
    }

    @Override
    public Fault explain(Throwable error) {
        return Faults.explain(error);
    }

    @Override
    public void close() {
        Thread.interrupted();
        if (connection != null) {
            connection.close();
        }
    }
}
