package dev.sluice.upstream.kafka.network;

import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.util.HashMap;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.BiPredicate;
import java.util.function.Function;
import javax.security.auth.Subject;
import org.apache.kafka.clients.ClientUtils;
import org.apache.kafka.common.config.AbstractConfig;
import org.apache.kafka.common.config.SaslConfigs;
import org.apache.kafka.common.memory.MemoryPool;
import org.apache.kafka.common.network.ChannelBuilder;
import org.apache.kafka.common.network.ChannelMetadataRegistry;
import org.apache.kafka.common.network.ConnectionMode;
import org.apache.kafka.common.network.KafkaChannel;
import org.apache.kafka.common.network.NetworkReceive;
import org.apache.kafka.common.network.SaslChannelBuilder;
import org.apache.kafka.common.network.TransportLayer;
import org.apache.kafka.common.security.JaasContext;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.auth.SecurityProtocol;
import org.apache.kafka.common.security.authenticator.SaslClientAuthenticator;
import org.apache.kafka.common.utils.LogContext;
import org.apache.kafka.common.utils.Time;
import org.jspecify.annotations.Nullable;

/** Builds Kafka's own TLS and SASL channels on an {@link ObservedSocket}, with a limit on the size of every frame. */
final class ObservedChannelBuilder implements ChannelBuilder {
    /** The broker's own default for {@code sasl.server.max.receive.size}. */
    private static final int MAX_LOGIN_FRAME_BYTES = 512 << 10;

    private final Function<String, ConnectionProgress> progressById;
    private final int maxResponseBytes;
    private final BiPredicate<String, Integer> admitsResponse;
    private final BiFunction<String, AuthenticateCallbackHandler, AuthenticateCallbackHandler> loginHandlers;
    private final ChannelBuilder builder;

    /** @param loginHandlers returns the handler for one login, given the connection's id and Kafka's own handler */
    ObservedChannelBuilder(
            AbstractConfig config,
            SecurityProtocol protocol,
            Time time,
            int maxResponseBytes,
            Function<String, ConnectionProgress> progressById,
            BiPredicate<String, Integer> admitsResponse,
            BiFunction<String, AuthenticateCallbackHandler, AuthenticateCallbackHandler> loginHandlers) {
        this.loginHandlers = loginHandlers;
        this.progressById = progressById;
        this.admitsResponse = admitsResponse;
        this.maxResponseBytes = maxResponseBytes;
        boolean sasl = protocol == SecurityProtocol.SASL_PLAINTEXT || protocol == SecurityProtocol.SASL_SSL;
        this.builder = sasl
                ? saslBuilder(config, protocol, time)
                : ClientUtils.createChannelBuilder(config, time, new LogContext());
    }

    private ChannelBuilder saslBuilder(AbstractConfig config, SecurityProtocol protocol, Time time) {
        Map<String, Object> values = new HashMap<>(config.originals());
        values.putAll(config.values());
        String mechanism = config.getString(SaslConfigs.SASL_MECHANISM);
        Map<String, JaasContext> contexts = Map.of(mechanism, JaasContext.loadClientContext(values));
        ChannelBuilder sasl =
                new SaslChannelBuilder(
                        ConnectionMode.CLIENT,
                        contexts,
                        protocol,
                        null,
                        false,
                        mechanism,
                        null,
                        null,
                        null,
                        time,
                        new LogContext(),
                        null) {
                    @Override
                    protected SaslClientAuthenticator buildClientAuthenticator(
                            Map<String, ?> configs,
                            AuthenticateCallbackHandler handler,
                            String id,
                            String host,
                            String principal,
                            TransportLayer transport,
                            Subject subject) {
                        ConnectionProgress progress = progressById.apply(id);
                        // During a repeated login, the responses to earlier requests still arrive.
                        int maxFrameBytes = progress.countLogin() == 1
                                ? MAX_LOGIN_FRAME_BYTES
                                : Math.max(MAX_LOGIN_FRAME_BYTES, maxResponseBytes);
                        TransportLayer limited = new FrameCheckingTransport(
                                transport, size -> progress.checkFrameSize(size, maxFrameBytes));
                        return super.buildClientAuthenticator(
                                configs, loginHandlers.apply(id, handler), id, host, principal, limited, subject);
                    }
                };
        sasl.configure(values);
        return sasl;
    }

    @Override
    public KafkaChannel buildChannel(
            String id, SelectionKey key, int maxReceiveSize, MemoryPool pool, ChannelMetadataRegistry registry) {
        ConnectionProgress progress = progressById.apply(id);
        SelectionKey observed = ObservedSocket.observe(key, progress);
        KafkaChannel channel =
                builder.buildChannel(id, observed, NetworkReceive.UNLIMITED, checkingPool(id, progress), registry);
        observed.attach(channel);
        return channel;
    }

    /** The selector's own limit would refuse the frame too, but would not tell its size, which shows the cause. */
    private MemoryPool checkingPool(String id, ConnectionProgress progress) {
        return new MemoryPool() {
            @Override
            public @Nullable ByteBuffer tryAllocate(int size) {
                progress.checkFrameSize(size, maxResponseBytes);
                if (admitsResponse.test(id, size)) {
                    return ByteBuffer.allocate(size);
                }
                // The broker has answered, so the time until there is memory is not silence.
                progress.restartSilence();
                return null;
            }

            @Override
            public void release(ByteBuffer buffer) {}

            @Override
            public long size() {
                return Long.MAX_VALUE;
            }

            @Override
            public long availableMemory() {
                return Long.MAX_VALUE;
            }

            @Override
            public boolean isOutOfMemory() {
                return false;
            }
        };
    }

    @Override
    public void configure(Map<String, ?> configs) {
        builder.configure(configs);
    }

    @Override
    public void close() {
        builder.close();
    }
}
