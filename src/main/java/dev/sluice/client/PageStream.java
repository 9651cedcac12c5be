package dev.sluice.client;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Page;
import dev.sluice.message.Wire;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.HttpURLConnection;

/** One connection on which the agent sends a topic's pages as they come. */
final class PageStream {
    private static final int SILENCE_MILLIS = 30_000;

    private final AgentHttp http;
    private final HttpURLConnection connection;
    private final DataInputStream in;
    private boolean begun;

    PageStream(AgentHttp http, String topic, String from) throws SluiceException {
        this.http = http;
        this.connection =
                http.connect("GET", "/v1/topics/" + topic + "/messages?follow=true&from=" + from, SILENCE_MILLIS);
        connection.setRequestProperty("Accept", Wire.MEDIA_TYPE);
        this.in = new DataInputStream(new BufferedInputStream(http.body(connection)));
    }

    Page next() throws SluiceException {
        try {
            if (!begun) {
                Wire.checkVersion(in.readUnsignedByte());
                begun = true;
            }
            int length = in.readInt();
            byte[] page = in.readNBytes(Math.max(0, length));
            if (page.length < length) {
                throw new EOFException("the answer was cut off");
            }
            return Wire.decodePage(page);
        } catch (IOException e) {
            throw http.unreachable(e);
        } catch (InvalidMessageException e) {
            throw new SluiceException(String.valueOf(e.getMessage()), e);
        }
    }

    /** Waits for a {@link #next} that is under way. The agent sends empty pages, so that none takes long. */
    void close() {
        connection.disconnect();
    }
}
