package dev.sluice.upstream.kafka.mirror;

import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.Traffic;
import dev.sluice.upstream.kafka.metadata.TopicLeaders;
import dev.sluice.upstream.kafka.network.BlockingClient;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * Fetches a topic from one set of leaders. It has connections of its own, because a broker answers nothing else on a
 * connection while it holds a fetch back. Closing those connections is also the only way to end such a fetch.
 */
final class TopicFetcher implements AutoCloseable {
    /** A broker sends the first batch whole, even if it is larger than the fetch allows. */
    private static final int MAX_RESPONSE_BYTES = BatchDecoder.MAX_RECORD_BYTES;

    private final TopicLeaders leaders;
    private final List<BrokerFetcher> brokers = new ArrayList<>();
    private final BlockingClient client;

    TopicFetcher(ClusterContext context, Traffic traffic, TopicLeaders leaders, TopicCheckpoint checkpoint) {
        this.leaders = leaders;
        leaders.partitionsByBroker()
                .forEach((broker, partitions) ->
                        brokers.add(new BrokerFetcher(broker, partitions, leaders, checkpoint, context.settings())));
        this.client = new BlockingClient(context.settings(), context.agentName(), traffic, MAX_RESPONSE_BYTES);
    }

    TopicLeaders leaders() {
        return leaders;
    }

    /** Returns whether every leader has answered its last fetch without an error. */
    boolean isWorking() {
        return brokers.stream().allMatch(BrokerFetcher::isWorking);
    }

    /**
     * Waits until there is something to read, or for the timeout. Returns false if the leaders must be looked up again.
     */
    boolean await(long timeoutMillis) throws InterruptedException {
        brokers.forEach(broker -> broker.fetchIfIdle(client));
        client.poll(timeoutMillis, () -> brokers.stream().anyMatch(BrokerFetcher::isReady));
        for (BrokerFetcher broker : brokers) {
            if (!broker.receive()) {
                return false;
            }
        }
        return true;
    }

    /** Fills the page, and sends the next fetches, so that the brokers work while the mirror stores the page. */
    void readInto(Page page) throws InterruptedException {
        // Each broker is first in turn, so that a busy one cannot fill every page.
        Collections.rotate(brokers, 1);
        for (BrokerFetcher broker : brokers) {
            broker.readInto(page);
            broker.fetchIfIdle(client);
        }
        client.pollNow();
    }

    /** Makes a waiting {@link #await} return. Thread-safe. */
    void wakeUp() {
        client.wakeUp();
    }

    @Override
    public void close() {
        brokers.forEach(BrokerFetcher::close);
        client.close();
    }
}
