package dev.sluice.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.config.tls.CertificateValidity;
import dev.sluice.config.tls.PemTls;
import dev.sluice.testing.Certificates;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PemFileTest {
    private static final Certificates.Identity RSA = Certificates.TRUSTED.issue("edge");

    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(strings = {"RSA", "EC", "Ed25519"})
    void aKeyIsAcceptedOnlyWithItsOwnCertificate(String algorithm) throws IOException {
        Certificates.Identity own = Certificates.TRUSTED.issue("edge", algorithm, Duration.ofDays(1));
        Certificates.Identity other = Certificates.TRUSTED.issue("edge", algorithm, Duration.ofDays(1));
        for (Path key : List.of(own.key(), own.both(), own.traditionalKey())) {
            assertThat(PemTls.keyManagers(identity(own.certificate(), key)).getKeyManagers())
                    .hasSize(1);
            for (Path certificate : List.of(other.certificate(), RSA.certificate())) {
                assertThatThrownBy(identity(certificate, key)::load)
                        .hasMessageStartingWith("key-file: " + key + " is not the key of the certificate CN=edge");
            }
        }
    }

    @Test
    void filesAsToolsAndEditorsLeaveThemGiveTheSameChainAndKey() throws IOException {
        String own = Files.readString(RSA.certificate());
        String authority = Files.readString(Certificates.TRUSTED.authority);
        String key = Files.readString(RSA.traditionalKey());
        String clean = own + authority + key;
        TlsIdentity.Loaded expected = load(clean);
        assertThat(expected.chain()).hasSize(2);
        for (String variant : List.of(
                "\uFEFF" + clean.replace("\n", "\r\n"),
                clean.replace("\n", "\r"),
                clean.replace("\n", " \n\n"),
                clean.indent(4),
                own.strip() + authority.strip() + key.strip(),
                own + "\uFEFF" + authority + "\uFEFF" + key,
                key + authority + own + own,
                "Bag Attributes\n    friendlyName: Zürich\n" + own + "subject=CN = authority\n" + authority + key,
                "-----BEGIN DH PARAMETERS-----\nAAAA\n-----END DH PARAMETERS-----\n" + clean,
                clean.replace(" CERTIFICATE", " TRUSTED CERTIFICATE"))) {
            assertThat(load(variant)).as(variant).isEqualTo(expected);
        }
    }

    @Test
    void whatCannotBeUsedIsNamedWithItsSettingItsFileAndTheAcceptedForms() throws IOException {
        String key = Files.readString(RSA.traditionalKey());
        String locked = key.replaceFirst(
                "-----\n", "-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC," + "00".repeat(16) + "\n\n");
        Map<String, byte[]> files = Map.of(
                "is empty", new byte[0],
                "is binary", PemFile.of("", RSA.key()).privateKey().getEncoded(),
                "is saved as UTF-16", key.getBytes(StandardCharsets.UTF_16),
                "is cut short", key.substring(0, 500).getBytes(UTF_8),
                "has lost its line breaks", key.replace("\n", "\\n").getBytes(UTF_8),
                "is protected by a password", locked.getBytes(UTF_8),
                "holds no private key, only CERTIFICATE", Files.readAllBytes(RSA.certificate()),
                "holds a block of the type OPENSSH",
                        key.replace("RSA P", "OPENSSH P").getBytes(UTF_8));
        for (Map.Entry<String, byte[]> problem : files.entrySet()) {
            Path file = Files.write(folder.resolve("key"), problem.getValue());
            assertThatThrownBy(PemFile.of("key-file", file)::privateKey)
                    .isInstanceOf(ConfigException.class)
                    .hasMessageStartingWith("key-file: " + file + " " + problem.getKey())
                    .hasMessageContaining("RSA PRIVATE KEY or EC PRIVATE KEY");
        }
    }

    @Test
    void aCertificateIsWarnedOfFromThirtyDaysBeforeItsEnd() {
        CertificateValidity validity = CertificateValidity.ofChain(identity(RSA.certificate(), RSA.key()));
        Instant end = validity.expires();

        assertThat(validity.warningAt(end.minus(Duration.ofDays(30)))).isEmpty();
        assertThat(validity.warningAt(end.minus(Duration.ofDays(30)).plusSeconds(1))
                        .orElseThrow())
                .endsWith("expires at " + end);
        assertThat(validity.warningAt(end.plusSeconds(1)).orElseThrow()).endsWith("expired at " + end);
        assertThat(validity.warningAt(Instant.EPOCH).orElseThrow()).contains("is not valid before");
    }

    private TlsIdentity.Loaded load(String text) throws IOException {
        Path file = Files.writeString(folder.resolve("all.pem"), text);
        return identity(file, file).load();
    }

    private static TlsIdentity identity(Path certificate, Path key) {
        return new TlsIdentity(PemFile.of("certificate-file", certificate), PemFile.of("key-file", key));
    }
}
