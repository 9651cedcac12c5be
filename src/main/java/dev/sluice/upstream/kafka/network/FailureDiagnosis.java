package dev.sluice.upstream.kafka.network;

import dev.sluice.config.ClusterSettings;
import dev.sluice.upstream.Traffic;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import dev.sluice.upstream.kafka.client.KafkaErrors;
import dev.sluice.upstream.kafka.client.KafkaSecurity;
import dev.sluice.upstream.login.PlainTextProbe;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.security.auth.SecurityProtocol;
import org.jspecify.annotations.Nullable;

/** Finds out why a connection of a {@link KafkaNetwork} has failed. Confined to the thread that polls. */
final class FailureDiagnosis {
    private final ClusterSettings cluster;
    private final SecurityProtocol protocol;
    private final Traffic traffic;
    private final @Nullable TokenLogin tokens;
    private @Nullable AuthenticationException lastAuthenticationError;

    FailureDiagnosis(ClusterSettings cluster, SecurityProtocol protocol, Traffic traffic, @Nullable TokenLogin tokens) {
        this.cluster = cluster;
        this.protocol = protocol;
        this.traffic = traffic;
        this.tokens = tokens;
    }

    /** Explains a failure by what has happened on the connection, or by the error of its handshake or login. */
    UpstreamException explain(Connection connection, @Nullable AuthenticationException refused) {
        if (refused == null) {
            return connection.progress.explain(
                    connection.broker, cluster, protocol, connection.answered, connection.awaitsMetadata());
        }
        if (UpstreamException.findIn(refused).isEmpty() && tokens != null && connection.token != null) {
            return tokens.refused(connection.token, refused);
        }
        lastAuthenticationError = refused;
        return KafkaErrors.translate(refused, Scope.CLUSTER);
    }

    /** Returns whether the cause may be that the broker's port does not use TLS. */
    boolean needsProbe(Connection connection) {
        return KafkaSecurity.usesTls(cluster) && connection.progress.wasClosedSilently();
    }

    /** Tries the port without TLS. If the broker answers, that is the cause. */
    CompletableFuture<UpstreamException> probe(Connection connection, UpstreamException otherwise) {
        UpstreamException withoutTls = new UpstreamException(
                Scope.CLUSTER,
                connection.broker + " does not use TLS; use the broker's port for TLS, or turn off "
                        + cluster.key("tls"));
        return PlainTextProbe.answers(
                        new InetSocketAddress(connection.addresses.get(0), connection.broker.port()),
                        NetworkClients.apiVersionsFrame(),
                        cluster.requestTimeoutMillis(),
                        traffic)
                .thenApply(answers -> answers ? withoutTls : otherwise);
    }

    @Nullable
    AuthenticationException lastAuthenticationError() {
        return lastAuthenticationError;
    }
}
