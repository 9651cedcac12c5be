package dev.sluice.kafka.listener;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.config.Access;
import dev.sluice.message.Text;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Consumer;
import org.apache.kafka.common.message.SaslAuthenticateRequestData;
import org.apache.kafka.common.message.SaslAuthenticateResponseData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.message.SaslHandshakeResponseData;
import org.apache.kafka.common.protocol.Errors;

/** SASL PLAIN for one connection: any user name, and the agent's token as the password. */
final class Login {
    private static final String MECHANISM = "PLAIN";
    private static final String WRONG_TOKEN = "the password is not this agent's token";

    private enum Step {
        HANDSHAKE,
        /** After a handshake of version 0, the token comes in a frame that has no header. */
        BARE_TOKEN,
        TOKEN
    }

    private final Access access;
    private final Consumer<String> complain;
    private Step next = Step.HANDSHAKE;
    private boolean done;

    Login(Access access, Consumer<String> complain) {
        this.access = access;
        this.complain = complain;
        this.done = !access.needsToken();
    }

    boolean isDone() {
        return done;
    }

    boolean expectsBareToken() {
        return next == Step.BARE_TOKEN;
    }

    Reply handshake(Request request) {
        String mechanism = request.read(SaslHandshakeRequestData::new).mechanism();
        SaslHandshakeResponseData response = new SaslHandshakeResponseData().setMechanisms(List.of(MECHANISM));
        if (!mechanism.equals(MECHANISM)) {
            return refuse(
                    request.reply(response.setErrorCode(Errors.UNSUPPORTED_SASL_MECHANISM.code())),
                    "it asked for the SASL mechanism " + Text.quote(mechanism) + "; use " + MECHANISM);
        }
        next = request.version == 0 ? Step.BARE_TOKEN : Step.TOKEN;
        return request.reply(response);
    }

    Reply authenticate(Request request) {
        if (next != Step.TOKEN) {
            throw new Breach("it sent a password before the SASL handshake");
        }
        byte[] credentials = request.read(SaslAuthenticateRequestData::new).authBytes();
        SaslAuthenticateResponseData response = new SaslAuthenticateResponseData();
        if (accepts(ByteBuffer.wrap(credentials))) {
            return request.reply(response);
        }
        response.setErrorCode(Errors.SASL_AUTHENTICATION_FAILED.code()).setErrorMessage(WRONG_TOKEN);
        return refuse(request.reply(response), WRONG_TOKEN);
    }

    Reply bareToken(ByteBuffer credentials) {
        return accepts(credentials) ? Reply.of(ByteBuffer.allocate(0)) : refuse(Reply.HANG_UP, WRONG_TOKEN);
    }

    /** An agent without a token takes any password, so that a producer can keep the one that it has for its brokers. */
    private boolean accepts(ByteBuffer credentials) {
        String[] identityUserPassword = UTF_8.decode(credentials).toString().split("\0", 3);
        next = Step.HANDSHAKE;
        done = !access.needsToken() || (identityUserPassword.length == 3 && access.accepts(identityUserPassword[2]));
        return done;
    }

    private Reply refuse(Reply reply, String reason) {
        complain.accept(reason);
        return reply.andHangUp();
    }
}
