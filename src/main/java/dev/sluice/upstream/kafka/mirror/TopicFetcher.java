package dev.sluice.upstream.kafka.mirror;

import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.Traffic;
import dev.sluice.upstream.kafka.metadata.TopicLeaders;
import dev.sluice.upstream.kafka.network.BlockingClient;
import dev.sluice.upstream.kafka.network.BrokerAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Fetches a topic from one set of leaders. It has connections of its own, because a broker answers nothing else on a
 * connection while it holds a fetch back. Closing those connections is also the only way to end such a fetch.
 */
final class TopicFetcher implements AutoCloseable {
    /** While one response waits for memory, the other connections are served at this interval. */
    private static final long MEMORY_POLL_MILLIS = 20;

    private final ClusterContext context;
    private final TopicLeaders leaders;
    private final Map<BrokerAddress, BrokerFetcher> brokers = new HashMap<>();
    private final BlockingClient client;
    private final Semaphore memoryGrants = new Semaphore(0);

    /** The broker whose response the last page has ended in. */
    private @Nullable BrokerFetcher unfinished;

    /** @param maxResponseBytes a broker sends the first batch whole, even if it is larger than the fetch allows */
    TopicFetcher(
            ClusterContext context,
            Traffic traffic,
            TopicLeaders leaders,
            TopicCheckpoint checkpoint,
            int maxResponseBytes) {
        this.context = context;
        this.leaders = leaders;
        leaders.partitionsByBroker().forEach((broker, partitions) -> {
            ResponseMemory memory = new ResponseMemory(context.memory().mirrors(), memoryGrants::release);
            brokers.put(broker, new BrokerFetcher(broker, partitions, leaders, checkpoint, context.settings(), memory));
        });
        this.client = new BlockingClient(context.settings(), context.agentName(), traffic, maxResponseBytes);
        client.admitResponses((broker, bytes) ->
                Objects.requireNonNull(brokers.get(broker)).memory.tryReserve(bytes));
    }

    TopicLeaders leaders() {
        return leaders;
    }

    /** Returns whether every leader has answered its last fetch without an error. */
    boolean isWorking() {
        return brokers.values().stream().allMatch(BrokerFetcher::isWorking);
    }

    /** Returns whether the last page has ended in the middle of a response, which the next page must continue. */
    boolean isInsideResponse() {
        return unfinished != null;
    }

    /**
     * Waits until there is something to read, or for the timeout. Returns false if the leaders must be looked up again.
     */
    boolean await(long timeoutMillis) throws InterruptedException {
        if (brokers.values().stream().anyMatch(BrokerFetcher::hasUnreadRecords)) {
            return true;
        }
        brokers.values().forEach(this::fetchIfIdle);
        memoryGrants.drainPermits();
        client.poll(timeoutMillis, () -> isReady() || isWaitingForMemory());
        if (!isReady() && isWaitingForMemory()) {
            var unused = memoryGrants.tryAcquire(MEMORY_POLL_MILLIS, TimeUnit.MILLISECONDS);
        }
        for (BrokerFetcher broker : brokers.values()) {
            if (!broker.receive()) {
                return false;
            }
        }
        return true;
    }

    private boolean isReady() {
        return brokers.values().stream().anyMatch(BrokerFetcher::isReady);
    }

    boolean isWaitingForMemory() {
        return brokers.values().stream().anyMatch(broker -> broker.memory.isWaiting());
    }

    /**
     * Fills the page, and sends the next fetches, so that the brokers work while the mirror stores the page. No new
     * response is received until all earlier ones have been read, so a busy broker cannot fill every page.
     */
    void readInto(Page page) throws InterruptedException {
        for (BrokerFetcher broker : unfinished != null ? List.of(unfinished) : brokers.values()) {
            if (broker.hasUnreadRecords() && !page.isFull()) {
                page.memory.reserve();
                broker.readInto(page);
                unfinished = broker.hasUnreadRecords() ? broker : null;
            }
            fetchIfIdle(broker);
        }
        client.pollNow();
    }

    private void fetchIfIdle(BrokerFetcher broker) {
        if (broker.isIdle() && context.budgetBytesLeft() > 0) {
            broker.fetch(client, context.maxRequestedBytes() / brokers.size());
        }
    }

    /** Makes a waiting {@link #await} return. Thread-safe. */
    void wakeUp() {
        client.wakeUp();
    }

    @Override
    public void close() {
        brokers.values().forEach(BrokerFetcher::close);
        client.close();
    }
}
