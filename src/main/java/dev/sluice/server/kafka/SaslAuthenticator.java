package dev.sluice.server.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.internal.text.Text;
import dev.sluice.server.access.Session;
import dev.sluice.server.kafka.protocol.InvalidRequestException;
import dev.sluice.server.kafka.protocol.Request;
import dev.sluice.server.kafka.protocol.Response;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.kafka.common.message.SaslAuthenticateRequestData;
import org.apache.kafka.common.message.SaslAuthenticateResponseData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.message.SaslHandshakeResponseData;
import org.apache.kafka.common.protocol.Errors;

/** SASL PLAIN for one connection: any user name, and a token as the password. */
final class SaslAuthenticator {
    private static final String MECHANISM = "PLAIN";
    private static final String WRONG_TOKEN = "the password is not this agent's token";

    private enum State {
        HANDSHAKE,
        /** After a handshake of version 0, the token arrives in a frame without a request header. */
        RAW_TOKEN,
        AUTHENTICATE
    }

    private final Session session;
    private State expected = State.HANDSHAKE;

    SaslAuthenticator(Session session) {
        this.session = session;
    }

    boolean expectsRawToken() {
        return expected == State.RAW_TOKEN;
    }

    Response handleHandshake(Request request) {
        String mechanism = request.read(SaslHandshakeRequestData::new).mechanism();
        SaslHandshakeResponseData response = new SaslHandshakeResponseData().setMechanisms(List.of(MECHANISM));
        if (!mechanism.equals(MECHANISM)) {
            return refuse(
                    request.respond(response.setErrorCode(Errors.UNSUPPORTED_SASL_MECHANISM.code())),
                    "it asked for the SASL mechanism " + Text.quote(mechanism) + "; use " + MECHANISM);
        }
        expected = request.version == 0 ? State.RAW_TOKEN : State.AUTHENTICATE;
        return request.respond(response);
    }

    Response handleAuthenticate(Request request) {
        if (expected != State.AUTHENTICATE) {
            throw new InvalidRequestException("it sent a password before the SASL handshake");
        }
        byte[] credentials = request.read(SaslAuthenticateRequestData::new).authBytes();
        SaslAuthenticateResponseData response = new SaslAuthenticateResponseData();
        if (verify(ByteBuffer.wrap(credentials))) {
            return request.respond(response);
        }
        response.setErrorCode(Errors.SASL_AUTHENTICATION_FAILED.code()).setErrorMessage(WRONG_TOKEN);
        return refuse(request.respond(response), WRONG_TOKEN);
    }

    Response handleRawToken(ByteBuffer credentials) {
        return verify(credentials)
                ? Response.of(ByteBuffer.allocate(0))
                : refuse(Response.CLOSE_CONNECTION, WRONG_TOKEN);
    }

    /**
     * A connection that needs no token may give any password, so that a producer can keep the credentials that it uses
     * for its brokers.
     */
    private boolean verify(ByteBuffer credentials) {
        String[] identityUserPassword = UTF_8.decode(credentials).toString().split("\0", 3);
        expected = State.HANDSHAKE;
        session.useToken(identityUserPassword.length == 3 ? identityUserPassword[2] : "");
        return session.client() != null;
    }

    private Response refuse(Response response, String reason) {
        session.logRefusal(reason);
        return response.thenClose();
    }
}
