package dev.sluice.kafka.listener;

import io.vertx.core.net.SocketAddress;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;

/** What one client has said about itself so far, and who serves each of its requests. */
final class Conversation {
    /** For all but Produce. */
    private static final int MAX_OTHER_BYTES = 1 << 20;

    private final Broker broker;
    private final SocketAddress reachedAt;
    private final SocketAddress client;
    private final Login login;
    private String software = "";

    Conversation(Broker broker, SocketAddress reachedAt, SocketAddress client) {
        this.broker = broker;
        this.reachedAt = reachedAt;
        this.client = client;
        this.login = new Login(broker.settings.access(), reason -> broker.complaints.about(client, reason));
    }

    boolean isLoggedIn() {
        return login.isDone();
    }

    int maxRequestBytes() {
        return login.isDone() ? Memory.MAX_REQUEST_BYTES : Memory.SMALL_BYTES;
    }

    /** The reply completes on the event loop. */
    CompletableFuture<Reply> hear(Frames.Frame frame) {
        if (login.expectsBareToken()) {
            return login.bareToken(frame.bytes()).atOnce();
        }
        Request request = new Request(frame);
        if (request.api != ApiKeys.PRODUCE && frame.bytes().remaining() > MAX_OTHER_BYTES) {
            throw new Breach("its " + request + " has more than " + MAX_OTHER_BYTES + " bytes");
        }
        return switch (request.api) {
            case API_VERSIONS -> versions(request).atOnce();
            case SASL_HANDSHAKE -> login.handshake(request).atOnce();
            case SASL_AUTHENTICATE -> login.authenticate(request).atOnce();
            default -> serve(request);
        };
    }

    private CompletableFuture<Reply> serve(Request request) {
        if (!login.isDone()) {
            throw new Breach("it did not log in; use SASL PLAIN, with the agent's token as the password");
        }
        if (!Versions.offers(request)) {
            return refuse(request);
        }
        return switch (request.api) {
            case PRODUCE -> broker.produce.serve(request, client, ClientHashes.of(software, request.clientId()));
            case METADATA -> broker.topology.metadata(request, reachedAt).atOnce();
            case FIND_COORDINATOR ->
                broker.topology.coordinator(request, reachedAt).atOnce();
            case INIT_PRODUCER_ID -> broker.coordinator.initProducer(request);
            case ADD_PARTITIONS_TO_TXN -> broker.coordinator.addPartitions(request);
            case END_TXN -> broker.coordinator.end(request);
            default -> refuse(request);
        };
    }

    private CompletableFuture<Reply> refuse(Request request) {
        broker.complaints.about(client, "it sent a " + request + ", and " + Unserved.REASON);
        return Unserved.refuse(request).atOnce();
    }

    private Reply versions(Request request) {
        if (!Versions.offers(request)) {
            // Every client can read version 0, and asks again within the range that it finds there.
            return request.reply(Versions.response(Errors.UNSUPPORTED_VERSION), (short) 0);
        }
        software = request.read(ApiVersionsRequestData::new).clientSoftwareName();
        return request.reply(Versions.response(Errors.NONE));
    }
}
