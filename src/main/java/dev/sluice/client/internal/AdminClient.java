package dev.sluice.client.internal;

import dev.sluice.client.SluiceClient;
import dev.sluice.client.SluiceException;
import dev.sluice.message.internal.Json;
import java.io.InputStream;
import java.nio.ByteBuffer;
import javax.net.ssl.HostnameVerifier;
import javax.net.ssl.SSLContext;

/** A client that can also send any request of the agent's HTTP API. Thread-safe. */
public final class AdminClient extends SluiceClient {
    public AdminClient(Builder settings) {
        super(settings);
    }

    @Override
    public Json call(String method, String path) throws SluiceException {
        return super.call(method, path);
    }

    @Override
    public Json post(String path, String mediaType, ByteBuffer body) throws SluiceException {
        return super.post(path, mediaType, body);
    }

    @Override
    public Json post(String path, String mediaType, ByteBuffer body, long timeoutMillis) throws SluiceException {
        return super.post(path, mediaType, body, timeoutMillis);
    }

    @Override
    public InputStream stream(String method, String path) throws SluiceException {
        return super.stream(method, path);
    }

    @Override
    public String header(String path, String name) throws SluiceException {
        return super.header(path, name);
    }

    @Override
    public void useTls(SSLContext context, HostnameVerifier otherNames) {
        super.useTls(context, otherNames);
    }
}
