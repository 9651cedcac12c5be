package dev.sluice.client;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Wire;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import org.jspecify.annotations.Nullable;

/** One answer of the agent in the {@link Wire} form, read a frame at a time. */
final class Frames {
    private static final int SILENCE_MILLIS = 30_000;

    interface Decoder<T> {
        T decode(byte[] frame) throws IOException;
    }

    private final AgentHttp http;
    private final HttpURLConnection connection;
    private final DataInputStream in;
    private boolean begun;

    /** With a body the request is a POST. */
    Frames(AgentHttp http, String path, byte @Nullable [] body) throws SluiceException {
        this.http = http;
        this.connection = http.connect(body == null ? "GET" : "POST", path, SILENCE_MILLIS);
        connection.setRequestProperty("Accept", Wire.MEDIA_TYPE);
        if (body != null) {
            connection.setRequestProperty("Content-Type", "application/json");
            connection.setDoOutput(true);
            try (OutputStream out = connection.getOutputStream()) {
                out.write(body);
            } catch (IOException e) {
                throw http.unreachable(e);
            }
        }
        this.in = new DataInputStream(new BufferedInputStream(http.body(connection), 1 << 16));
    }

    /** The next frame of an answer that has no end. */
    <T> T next(Decoder<T> decoder) throws SluiceException {
        T frame = nextIfAny(decoder);
        if (frame == null) {
            throw http.unreachable(new EOFException("the answer ended"));
        }
        return frame;
    }

    <T> @Nullable T nextIfAny(Decoder<T> decoder) throws SluiceException {
        try {
            if (!begun) {
                Wire.checkVersion(in.readUnsignedByte());
                begun = true;
            }
            int first = in.read();
            if (first < 0) {
                return null;
            }
            int length = first << 24 | in.readUnsignedByte() << 16 | in.readUnsignedShort();
            byte[] frame = in.readNBytes(Math.max(0, length));
            if (frame.length < length) {
                throw new EOFException("the answer was cut off");
            }
            return decoder.decode(frame);
        } catch (IOException e) {
            throw http.unreachable(e);
        } catch (InvalidMessageException e) {
            throw new SluiceException(String.valueOf(e.getMessage()), e);
        }
    }

    /** Waits for a read that is under way. The agent sends heartbeats, so that none takes long. */
    void close() {
        connection.disconnect();
    }
}
