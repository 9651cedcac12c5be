package dev.sluice.upstream.login;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.config.ConfigException;
import dev.sluice.config.PemFile;
import dev.sluice.config.TlsIdentity;
import dev.sluice.config.tls.PemTls;
import dev.sluice.message.internal.Json;
import dev.sluice.runtime.Throwables;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.net.UnknownHostException;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;
import org.jspecify.annotations.Nullable;

/**
 * Makes single, blocking requests to an HTTP server that belongs to an upstream: an OAuth server or a schema registry.
 * The TLS files are read for each request, so that they can be renewed.
 */
public record HttpCaller(Optional<PemFile> caFile, Optional<TlsIdentity> identity, long timeoutMillis) {
    private static final int TOO_MANY_REQUESTS = 429;

    /** A response. Its fields are null if the body is not a JSON object, or is larger than the caller has allowed. */
    public record Response(int status, @Nullable Json fields) {
        public String text(String name) {
            return fields == null ? "" : fields.text(name);
        }

        /** Returns whether the server cannot answer for now, through no fault of the request. */
        public boolean isUnavailable() {
            return status >= HttpURLConnection.HTTP_INTERNAL_ERROR
                    || status == HttpURLConnection.HTTP_CLIENT_TIMEOUT
                    || status == TOO_MANY_REQUESTS;
        }
    }

    public static String basicAuthorization(String user, String password) {
        return "Basic " + Base64.getEncoder().encodeToString((user + ":" + password).getBytes(UTF_8));
    }

    /**
     * Returns the response, whatever its status is.
     *
     * @param server what errors call the server
     * @param caSetting the key that an error names if the server's certificate is not trusted
     * @param form the body of a POST, or null for a GET
     * @throws UpstreamException if there is no response
     */
    public Response call(
            String server,
            String caSetting,
            URI url,
            Map<String, String> headers,
            @Nullable String form,
            int maxBytes) {
        try {
            return exchange(url, headers, form, maxBytes);
        } catch (ConfigException e) {
            throw UpstreamException.unusable(e);
        } catch (UnknownHostException e) {
            throw new UpstreamException(Scope.LINK, server + " has a name that cannot be resolved");
        } catch (IOException | GeneralSecurityException e) {
            if (Throwables.causes(e).anyMatch(CertificateException.class::isInstance)) {
                throw new UpstreamException(
                        Scope.CLUSTER,
                        "%s has a certificate that is not trusted (%s); its authority belongs in %s"
                                .formatted(server, Throwables.rootMessage(e), caSetting));
            }
            throw new UpstreamException(Scope.LINK, server + " does not answer: " + Throwables.rootMessage(e));
        }
    }

    private Response exchange(URI url, Map<String, String> headers, @Nullable String form, int maxBytes)
            throws IOException, GeneralSecurityException {
        HttpURLConnection http = (HttpURLConnection) url.toURL().openConnection(Proxy.NO_PROXY);
        try {
            if (http instanceof HttpsURLConnection https && (caFile.isPresent() || identity.isPresent())) {
                https.setSSLSocketFactory(socketFactory());
            }
            http.setConnectTimeout((int) timeoutMillis);
            http.setReadTimeout((int) timeoutMillis);
            // A redirect could take a secret to another host.
            http.setInstanceFollowRedirects(false);
            http.setRequestProperty("Accept", "application/json");
            http.setRequestProperty("Connection", "close");
            headers.forEach(http::setRequestProperty);
            if (form != null) {
                http.setRequestProperty("Content-Type", "application/x-www-form-urlencoded");
                http.setDoOutput(true);
                try (OutputStream out = http.getOutputStream()) {
                    out.write(form.getBytes(UTF_8));
                }
            }
            int status = http.getResponseCode();
            try (InputStream in =
                    status < HttpURLConnection.HTTP_BAD_REQUEST ? http.getInputStream() : http.getErrorStream()) {
                return new Response(status, in == null ? null : parse(in.readNBytes(maxBytes)));
            }
        } finally {
            http.disconnect();
        }
    }

    private static @Nullable Json parse(byte[] body) {
        try {
            return Json.parse(body);
        } catch (IOException notJson) {
            return null;
        }
    }

    /** A server with a private authority often has a public issuer of tokens, so the JDK's authorities stay trusted. */
    private SSLSocketFactory socketFactory() throws GeneralSecurityException {
        TrustManagerFactory defaults = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        defaults.init((KeyStore) null);
        List<X509Certificate> trusted =
                new ArrayList<>(caFile.map(PemFile::certificates).orElse(List.of()));
        trusted.addAll(List.of(((X509TrustManager) defaults.getTrustManagers()[0]).getAcceptedIssuers()));
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(
                identity.map(own -> PemTls.keyManagers(own).getKeyManagers()).orElse(null),
                PemTls.trustManagers(trusted).getTrustManagers(),
                null);
        return context.getSocketFactory();
    }
}
