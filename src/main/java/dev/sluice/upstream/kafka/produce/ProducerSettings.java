package dev.sluice.upstream.kafka.produce;

import dev.sluice.config.ClusterSettings;
import dev.sluice.message.Placement;
import java.util.Locale;

/**
 * The settings that the producer's decisions use.
 *
 * @param maxRequestBytes the limit for a request, unless a single message needs more
 * @param maxMessageBytes a message whose batch is larger than this is a dead letter, and is never sent
 */
record ProducerSettings(
        ClusterSettings cluster,
        String agentName,
        long runId,
        short acks,
        Placement.Hash keyHash,
        int maxRequestBytes,
        int maxMessageBytes,
        long metadataMaxAgeMillis,
        int transactionTimeoutMillis) {

    /** Azure Event Hubs closes the connection on a request of a little more than this. */
    static final int SAFE_REQUEST_BYTES = 1_000_000;

    /** Bounds the encoding buffers. At a typical compression ratio it fills a batch of the default size. */
    private static final long MAX_GROUP_BYTES = 2_000_000;

    static ProducerSettings of(ClusterSettings cluster, String agentName, long runId) {
        int maxMessageBytes = (int) number(cluster, "max.request.size", Integer.MAX_VALUE);
        return new ProducerSettings(
                cluster,
                agentName,
                runId,
                cluster.acks().equals("all") ? -1 : Short.parseShort(cluster.acks()),
                Placement.Hash.valueOf(cluster.keyHash().toUpperCase(Locale.ROOT)),
                Math.min(SAFE_REQUEST_BYTES, maxMessageBytes),
                maxMessageBytes,
                // A shorter age could have passed again before the answer is used.
                Math.max(1_000, number(cluster, "metadata.max.age.ms", 60_000)),
                (int) number(cluster, "transaction.timeout.ms", 60_000));
    }

    static long number(ClusterSettings cluster, String clientSetting, long fallback) {
        String value = cluster.client().get(clientSetting);
        return value == null ? fallback : Long.parseLong(value.trim());
    }

    /** Returns the limit for the messages that are encoded at once, in bytes as the window counts them. */
    long maxGroupBytes() {
        return Math.min(MAX_GROUP_BYTES, cluster.windowBytes() / 4);
    }

    /** Kafka de-duplicates only with {@code acks=all}. */
    boolean isIdempotent() {
        return acks == -1;
    }
}
