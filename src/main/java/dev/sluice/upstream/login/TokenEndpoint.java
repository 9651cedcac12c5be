package dev.sluice.upstream.login;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Ascii;
import com.google.common.primitives.Longs;
import dev.sluice.config.ClusterSettings;
import dev.sluice.config.ConfigException;
import dev.sluice.config.OAuthSettings;
import dev.sluice.config.PemFile;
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
import java.net.URLEncoder;
import java.net.UnknownHostException;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;
import org.jspecify.annotations.Nullable;

/** Asks an OAuth server for a token with the client-credentials grant of RFC 6749. */
final class TokenEndpoint {
    private static final int MAX_RESPONSE_BYTES = 256 << 10;
    private static final int MAX_REASON_CHARS = 300;
    private static final int TOO_MANY_REQUESTS = 429;

    /** @param fields null if the body is not a JSON object */
    private record Response(int status, @Nullable Json fields) {
        String text(String name) {
            return fields == null ? "" : fields.text(name);
        }

        boolean refusesClient() {
            return status == HttpURLConnection.HTTP_BAD_REQUEST || status == HttpURLConnection.HTTP_UNAUTHORIZED;
        }

        /** Some servers write the number as text. */
        long expiresInSeconds() {
            return Objects.requireNonNullElse(
                    Longs.tryParse(text("expires_in")), fields == null ? 0 : fields.number("expires_in"));
        }
    }

    private final ClusterSettings cluster;
    private final OAuthSettings oauth;

    TokenEndpoint(ClusterSettings cluster, OAuthSettings oauth) {
        this.cluster = cluster;
        this.oauth = oauth;
    }

    /** Blocks until the server has answered, or has been silent for the cluster's request timeout. */
    AccessToken fetch() {
        try {
            String secret = oauth.clientSecret().read();
            // Servers differ in where they want the secret. Kafka's client uses the header, and Pulsar's the form.
            Response response = post(form(), basicAuthorization(secret));
            if (response.refusesClient()) {
                response = post(form() + field("client_id", oauth.clientId()) + field("client_secret", secret), null);
            }
            return tokenIn(response, secret);
        } catch (ConfigException e) {
            throw UpstreamException.unusable(e);
        } catch (UnknownHostException e) {
            throw failure(Scope.LINK, "has a name that cannot be resolved");
        } catch (IOException | GeneralSecurityException e) {
            if (Throwables.causes(e).anyMatch(CertificateException.class::isInstance)) {
                throw failure(
                        Scope.CLUSTER,
                        "has a certificate that is not trusted (%s); its authority belongs in %s"
                                .formatted(Throwables.rootMessage(e), cluster.key("tls-ca-file")));
            }
            throw failure(Scope.LINK, "does not answer: " + Throwables.rootMessage(e));
        }
    }

    private String form() {
        return "grant_type=client_credentials"
                + oauth.scope().map(scope -> field("scope", scope)).orElse("")
                + oauth.audience().map(audience -> field("audience", audience)).orElse("");
    }

    private static String field(String name, String value) {
        return "&" + name + "=" + URLEncoder.encode(value, UTF_8);
    }

    private String basicAuthorization(String secret) {
        String pair = URLEncoder.encode(oauth.clientId(), UTF_8) + ":" + URLEncoder.encode(secret, UTF_8);
        return "Basic " + Base64.getEncoder().encodeToString(pair.getBytes(UTF_8));
    }

    private Response post(String form, @Nullable String authorization) throws IOException, GeneralSecurityException {
        HttpURLConnection http = (HttpURLConnection) oauth.tokenUrl().toURL().openConnection(Proxy.NO_PROXY);
        try {
            Optional<PemFile> caFile = cluster.credentials().caFile();
            if (http instanceof HttpsURLConnection https && caFile.isPresent()) {
                https.setSSLSocketFactory(alsoTrusting(caFile.get()));
            }
            http.setConnectTimeout((int) cluster.requestTimeoutMillis());
            http.setReadTimeout((int) cluster.requestTimeoutMillis());
            // A redirect could take the secret to another host.
            http.setInstanceFollowRedirects(false);
            http.setRequestProperty("Content-Type", "application/x-www-form-urlencoded");
            http.setRequestProperty("Accept", "application/json");
            http.setRequestProperty("Connection", "close");
            if (authorization != null) {
                http.setRequestProperty("Authorization", authorization);
            }
            http.setDoOutput(true);
            try (OutputStream out = http.getOutputStream()) {
                out.write(form.getBytes(UTF_8));
            }
            int status = http.getResponseCode();
            try (InputStream in =
                    status < HttpURLConnection.HTTP_BAD_REQUEST ? http.getInputStream() : http.getErrorStream()) {
                return new Response(status, in == null ? null : parse(in.readNBytes(MAX_RESPONSE_BYTES)));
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

    /** A broker with a private authority often has a public issuer, so the JDK's authorities stay trusted. */
    private static SSLSocketFactory alsoTrusting(PemFile caFile) throws GeneralSecurityException {
        TrustManagerFactory defaults = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        defaults.init((KeyStore) null);
        List<X509Certificate> trusted = new ArrayList<>(caFile.certificates());
        trusted.addAll(List.of(((X509TrustManager) defaults.getTrustManagers()[0]).getAcceptedIssuers()));
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(null, PemTls.trustManagers(trusted).getTrustManagers(), null);
        return context.getSocketFactory();
    }

    private AccessToken tokenIn(Response response, String secret) {
        int status = response.status;
        String token = response.text("access_token");
        if (status < HttpURLConnection.HTTP_MULT_CHOICE && !token.isEmpty()) {
            return AccessToken.of(token, response.expiresInSeconds());
        }
        String reason = (response.text("error") + " " + response.text("error_description"))
                .replace(secret, "...")
                .replace(URLEncoder.encode(secret, UTF_8), "...");
        String answer = Ascii.truncate(("HTTP " + status + " " + reason).strip(), MAX_REASON_CHARS, "...");
        if (status >= HttpURLConnection.HTTP_INTERNAL_ERROR
                || status == HttpURLConnection.HTTP_CLIENT_TIMEOUT
                || status == TOO_MANY_REQUESTS) {
            throw failure(Scope.LINK, "is unavailable (" + answer + ")");
        }
        throw response.refusesClient() || !reason.isBlank()
                ? failure(
                        Scope.CLUSTER,
                        "refuses this agent (%s); check %s, its secret, the scope and the audience"
                                .formatted(answer, cluster.key("oauth-client-id")))
                : failure(
                        Scope.CLUSTER,
                        "answers without a token (%s); check %s".formatted(answer, cluster.key("oauth-token-url")));
    }

    private UpstreamException failure(Scope scope, String problem) {
        return new UpstreamException(
                scope, "the OAuth server " + oauth.tokenUrl().getRawAuthority() + " " + problem);
    }
}
