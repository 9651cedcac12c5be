package dev.sluice.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.config.PemFile;
import dev.sluice.testing.Certificates;
import java.nio.file.Files;
import java.security.PublicKey;
import java.security.interfaces.RSAKey;
import java.util.Base64;
import org.junit.jupiter.api.Test;

class RsaKeysTest {
    private final Certificates.Identity identity = Certificates.TRUSTED.issue("till");

    @Test
    void eachKeyIsFoundInAFileThatHoldsBoth() throws Exception {
        byte[] certificateFirst = (Files.readString(identity.certificate())
                        + Files.readString(identity.traditionalKey()))
                .getBytes(UTF_8);
        PublicKey publicKey = RsaKeys.publicKey(Files.readAllBytes(identity.both()));
        String pkcs1 = Base64.getMimeEncoder()
                .encodeToString(PemFile.of("", identity.both())
                        .publicKey()
                        .getPublicKeyData()
                        .getBytes());

        assertThat(((RSAKey) RsaKeys.privateKey(certificateFirst)).getModulus())
                .isEqualTo(((RSAKey) publicKey).getModulus());
        assertThat(RsaKeys.publicKey(("-----BEGIN RSA PUBLIC KEY-----\n" + pkcs1 + "\n-----END RSA PUBLIC KEY-----")
                        .getBytes(UTF_8)))
                .isEqualTo(publicKey);
        assertThatThrownBy(() -> RsaKeys.privateKey(Files.readAllBytes(identity.certificate())))
                .hasMessageContaining("BEGIN PRIVATE KEY or RSA PRIVATE KEY");
    }
}
