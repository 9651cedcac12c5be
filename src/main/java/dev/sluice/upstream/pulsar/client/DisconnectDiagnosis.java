package dev.sluice.upstream.pulsar.client;

import dev.sluice.config.ClusterSettings;
import dev.sluice.runtime.Throwables;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import dev.sluice.upstream.login.PlainTextProbe;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.handler.codec.TooLongFrameException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
import javax.net.ssl.SSLException;
import org.apache.pulsar.common.api.proto.BaseCommand;
import org.apache.pulsar.common.protocol.Commands;

/** Explains to the user why a connection has ended, from what had happened on it until then. */
record DisconnectDiagnosis(
        ClusterSettings cluster, boolean usesTls, String address, SocketProgress progress, boolean loggedIn) {
    UpstreamException of(Throwable error) {
        if (error instanceof UpstreamException refused) {
            return refused;
        }
        if (!loggedIn && progress.hasRead() && progress.peerSpeaksTls() != usesTls) {
            if (progress.peerSpeaksTls()) {
                return new UpstreamException(
                        Scope.CLUSTER, address + " expects TLS; use pulsar+ssl:// in " + cluster.key("servers"));
            }
            return new UpstreamException(Scope.CLUSTER, address + " does not answer with TLS; check the port");
        }
        if (isTlsFailure(error)) {
            // After the login, this is a damaged record and not a bad certificate.
            return loggedIn ? ofClose() : PulsarErrors.translate(error);
        }
        if (error instanceof IOException) {
            return ofClose();
        }
        if (!loggedIn) {
            return new UpstreamException(
                    Scope.CLUSTER, address + " does not answer as a Pulsar broker would; check the port");
        }
        return error instanceof TooLongFrameException
                ? new UpstreamException(Scope.CLUSTER, address + " sent a response that is too large")
                : new UpstreamException(
                        Scope.LINK, "a response from " + address + " cannot be read: " + Throwables.rootMessage(error));
    }

    static boolean isTlsFailure(Throwable error) {
        return Throwables.causes(error).anyMatch(SSLException.class::isInstance);
    }

    /** A proxy whose broker is down closes connections in just the same way, so the causes are only hints. */
    UpstreamException ofClose() {
        String hint = "";
        if (!progress.hasRead()) {
            hint = usesTls
                    ? " before the TLS handshake; check that this port uses TLS"
                    : " without an answer; if this port expects TLS, use pulsar+ssl:// in " + cluster.key("servers");
        }
        return new UpstreamException(Scope.LINK, address + " closed the connection" + hint);
    }

    /** Explains a close that came before any answer to the TLS handshake, with the help of a ping in plain text. */
    CompletableFuture<UpstreamException> ofUnansweredHandshake(InetSocketAddress peer) {
        UpstreamException withoutTls = new UpstreamException(
                Scope.CLUSTER,
                address + " does not use TLS; use the broker's port for TLS, or pulsar:// in "
                        + cluster.key("servers"));
        UpstreamException otherwise = ofClose();
        return PlainTextProbe.answers(peer, pingFrame(), cluster.requestTimeoutMillis(), progress.traffic())
                .thenApply(answers -> answers ? withoutTls : otherwise);
    }

    private static byte[] pingFrame() {
        BaseCommand ping = new BaseCommand().setType(BaseCommand.Type.PING);
        ping.setPing();
        ByteBuf frame = Commands.serializeWithSize(ping);
        byte[] bytes = ByteBufUtil.getBytes(frame);
        frame.release();
        return bytes;
    }
}
