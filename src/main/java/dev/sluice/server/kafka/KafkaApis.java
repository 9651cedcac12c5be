package dev.sluice.server.kafka;

import dev.sluice.config.LiveSettings;
import dev.sluice.server.access.Client;
import dev.sluice.server.access.Session;
import dev.sluice.server.kafka.fetch.ConsumerConnection;
import dev.sluice.server.kafka.fetch.FetchHandler;
import dev.sluice.server.kafka.group.GroupCoordinator;
import dev.sluice.server.kafka.produce.ProduceHandler;
import dev.sluice.server.kafka.protocol.FrameDecoder;
import dev.sluice.server.kafka.protocol.InvalidRequestException;
import dev.sluice.server.kafka.protocol.Request;
import dev.sluice.server.kafka.protocol.RequestMemoryPool;
import dev.sluice.server.kafka.protocol.Response;
import dev.sluice.server.kafka.state.TransactionCoordinator;
import io.vertx.core.net.SocketAddress;
import java.util.Set;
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
    private static final Set<Short> PIPELINED = Set.of(
            ApiKeys.PRODUCE.id, ApiKeys.INIT_PRODUCER_ID.id, ApiKeys.ADD_PARTITIONS_TO_TXN.id, ApiKeys.END_TXN.id);

    /** The handlers that all connections share. */
    record Handlers(
            MetadataHandler metadata,
            ProduceHandler produce,
            TransactionCoordinator coordinator,
            FetchHandler fetch,
            GroupCoordinator groups) {}

    private final Handlers handlers;
    private final int maxRequestBytes;
    private final Session session;
    private final SocketAddress localAddress;

    private final SaslAuthenticator authenticator;
    private final ConsumerConnection consumer;
    private String clientSoftwareName = "";
    private boolean isDisconnected;

    KafkaApis(Handlers handlers, LiveSettings settings, Session session, SocketAddress localAddress) {
        this.handlers = handlers;
        this.session = session;
        this.localAddress = localAddress;
        this.maxRequestBytes = settings.get().memory().maxRequestBytes();
        this.authenticator = new SaslAuthenticator(session);
        this.consumer = handlers.fetch.connect(session);
    }

    /** Returns whether the request is a producer's, after which others may be handled before it is answered. */
    static boolean isPipelined(FrameDecoder.Frame frame) {
        return frame.bytes().limit() >= Short.BYTES
                && PIPELINED.contains(frame.bytes().getShort(0));
    }

    void onDisconnect() {
        isDisconnected = true;
        consumer.close();
        handlers.groups.onDisconnect(session);
    }

    boolean isAuthenticated() {
        return session.client() != null;
    }

    int maxRequestBytes() {
        return isAuthenticated() ? maxRequestBytes : RequestMemoryPool.SMALL_REQUEST_BYTES;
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

    /** A request may be handled after its client has left, and must then leave nothing behind for the connection. */
    private CompletableFuture<Response> handleGroupRequest(Request request, Client client) {
        return handlers.groups.handle(request, session, client).whenComplete((response, failure) -> {
            if (isDisconnected) {
                handlers.groups.onDisconnect(session);
            }
        });
    }

    private CompletableFuture<Response> handleAuthenticated(Request request) {
        Client client = session.client();
        if (client == null) {
            throw new InvalidRequestException(
                    "it did not log in, or its token is no longer valid; use SASL PLAIN, with a token as the password");
        }
        if (!SupportedVersions.supports(request)) {
            return refuse(request);
        }
        return switch (request.api) {
            case PRODUCE -> handlers.produce.handle(request, session, client, clientSoftwareName);
            case FETCH -> consumer.handleFetch(request, client);
            case LIST_OFFSETS -> consumer.handleListOffsets(request, client);
            case OFFSET_FOR_LEADER_EPOCH ->
                consumer.handleOffsetForLeaderEpoch(request, client).asFuture();
            case METADATA ->
                handlers.metadata
                        .handleMetadata(request, session, client, localAddress)
                        .asFuture();
            case FIND_COORDINATOR ->
                handlers.metadata.handleFindCoordinator(request, localAddress).asFuture();
            case INIT_PRODUCER_ID -> handlers.coordinator.handleInitProducerId(request, session, client);
            case ADD_PARTITIONS_TO_TXN -> handlers.coordinator.handleAddPartitionsToTxn(request, session, client);
            case END_TXN -> handlers.coordinator.handleEndTxn(request, session, client);
            case JOIN_GROUP,
                    SYNC_GROUP,
                    HEARTBEAT,
                    LEAVE_GROUP,
                    OFFSET_COMMIT,
                    OFFSET_FETCH,
                    OFFSET_DELETE,
                    LIST_GROUPS,
                    DESCRIBE_GROUPS,
                    DELETE_GROUPS -> handleGroupRequest(request, client);
            default -> refuse(request);
        };
    }

    private CompletableFuture<Response> refuse(Request request) {
        session.logRefusal("it sent the " + request + ", and " + UnsupportedApis.reason(request));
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
