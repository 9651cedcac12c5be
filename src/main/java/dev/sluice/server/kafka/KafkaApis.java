package dev.sluice.server.kafka;

import dev.sluice.config.LiveSettings;
import dev.sluice.server.kafka.produce.ProduceHandler;
import dev.sluice.server.kafka.protocol.FrameDecoder;
import dev.sluice.server.kafka.protocol.InvalidRequestException;
import dev.sluice.server.kafka.protocol.RefusalLog;
import dev.sluice.server.kafka.protocol.Request;
import dev.sluice.server.kafka.protocol.RequestMemoryPool;
import dev.sluice.server.kafka.protocol.Response;
import dev.sluice.server.kafka.state.TransactionCoordinator;
import io.vertx.core.net.NetSocket;
import io.vertx.core.net.SocketAddress;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;

/**
 * Routes one connection's requests to their handlers, and keeps the connection's authentication state and software
 * name.
 */
final class KafkaApis {
    private static final int MAX_NON_PRODUCE_BYTES = 1 << 20;

    /** The handlers that all connections share. */
    record Handlers(MetadataHandler metadata, ProduceHandler produce, TransactionCoordinator coordinator) {}

    private final Handlers handlers;
    private final int maxRequestBytes;
    private final RefusalLog refusals;
    private final SocketAddress localAddress;
    private final SocketAddress client;
    private final SaslAuthenticator authenticator;
    private String clientSoftwareName = "";

    KafkaApis(Handlers handlers, LiveSettings settings, RefusalLog refusals, NetSocket socket) {
        this.handlers = handlers;
        this.refusals = refusals;
        this.localAddress = socket.localAddress();
        this.client = socket.remoteAddress();
        this.maxRequestBytes = settings.get().memory().maxRequestBytes();
        this.authenticator = new SaslAuthenticator(settings.get().access(), reason -> refusals.log(client, reason));
    }

    boolean isAuthenticated() {
        return authenticator.isAuthenticated();
    }

    int maxRequestBytes() {
        return authenticator.isAuthenticated() ? maxRequestBytes : RequestMemoryPool.SMALL_REQUEST_BYTES;
    }

    /** The future completes on the event loop. */
    CompletableFuture<Response> handle(FrameDecoder.Frame frame) {
        if (authenticator.expectsRawToken()) {
            return authenticator.handleRawToken(frame.bytes()).asFuture();
        }
        Request request = new Request(frame);
        if (request.api != ApiKeys.PRODUCE && frame.bytes().remaining() > MAX_NON_PRODUCE_BYTES) {
            throw new InvalidRequestException("its " + request + " has more than " + MAX_NON_PRODUCE_BYTES + " bytes");
        }
        return switch (request.api) {
            case API_VERSIONS -> handleApiVersions(request).asFuture();
            case SASL_HANDSHAKE -> authenticator.handleHandshake(request).asFuture();
            case SASL_AUTHENTICATE -> authenticator.handleAuthenticate(request).asFuture();
            default -> handleAuthenticated(request);
        };
    }

    private CompletableFuture<Response> handleAuthenticated(Request request) {
        if (!authenticator.isAuthenticated()) {
            throw new InvalidRequestException(
                    "it did not log in; use SASL PLAIN, with the agent's token as the password");
        }
        if (!SupportedVersions.supports(request)) {
            return refuse(request);
        }
        return switch (request.api) {
            case PRODUCE -> handlers.produce.handle(request, client, clientSoftwareName);
            case METADATA ->
                handlers.metadata.handleMetadata(request, localAddress).asFuture();
            case FIND_COORDINATOR ->
                handlers.metadata.handleFindCoordinator(request, localAddress).asFuture();
            case INIT_PRODUCER_ID -> handlers.coordinator.handleInitProducerId(request);
            case ADD_PARTITIONS_TO_TXN -> handlers.coordinator.handleAddPartitionsToTxn(request);
            case END_TXN -> handlers.coordinator.handleEndTxn(request);
            default -> refuse(request);
        };
    }

    private CompletableFuture<Response> refuse(Request request) {
        refusals.log(client, "it sent a " + request + ", and " + UnsupportedApis.REASON);
        return UnsupportedApis.refuse(request).asFuture();
    }

    private Response handleApiVersions(Request request) {
        if (!SupportedVersions.supports(request)) {
            // Every client can read a response of version 0, and retries with a version from the range in it.
            return request.respond(SupportedVersions.response(Errors.UNSUPPORTED_VERSION), (short) 0);
        }
        clientSoftwareName = request.read(ApiVersionsRequestData::new).clientSoftwareName();
        return request.respond(SupportedVersions.response(Errors.NONE));
    }
}
