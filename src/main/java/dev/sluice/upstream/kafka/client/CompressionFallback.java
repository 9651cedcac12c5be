package dev.sluice.upstream.kafka.client;

import dev.sluice.config.ClusterSettings;
import org.apache.kafka.common.record.CompressionType;
import org.jboss.logging.Logger;

/**
 * The codec for one cluster's batches. It is the configured one until a broker refuses that, then gzip, and then none.
 * The next start of the agent tries the configured codec again. Thread-safe.
 */
public final class CompressionFallback {
    private static final Logger LOG = Logger.getLogger(CompressionFallback.class);

    private final ClusterSettings cluster;
    private volatile CompressionType codec;

    public CompressionFallback(ClusterSettings cluster) {
        this.cluster = cluster;
        this.codec = CompressionType.forName(cluster.client()
                .getOrDefault("compression.type", cluster.compression())
                .trim());
    }

    public CompressionType codec() {
        return codec;
    }

    /**
     * Moves on from a codec that a broker has refused, unless an earlier refusal has done so already.
     *
     * @return false if the refused batch was not compressed, so that nothing is left to try
     */
    public synchronized boolean stepDown(CompressionType refused) {
        if (refused == CompressionType.NONE) {
            return false;
        }
        if (refused == codec) {
            codec = refused == CompressionType.GZIP ? CompressionType.NONE : CompressionType.GZIP;
            LOG.warnf(
                    "Cluster %s refuses %s compression, so the agent falls back to %s=%s",
                    cluster, refused, cluster.key("compression"), codec);
        }
        return true;
    }
}
