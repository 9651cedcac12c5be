package dev.sluice.upstream.kafka.produce;

import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.ProducerSession;
import org.jspecify.annotations.Nullable;

/** Creates the sessions of one cluster, and owns the state that outlives a session. */
public final class KafkaSessionFactory {
    private final ClusterContext context;
    private final BrokerEstimates estimates = new BrokerEstimates();
    private final @Nullable TransactionJournal journal;

    public KafkaSessionFactory(ClusterContext context) {
        this.context = context;
        this.journal = context.settings().exactlyOnce() ? new TransactionJournal(context) : null;
    }

    public ProducerSession newSession() {
        return new KafkaProducerSession(context, estimates, journal);
    }
}
