package dev.sluice.upstream.pulsar.client;

import java.security.GeneralSecurityException;
import java.security.Key;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;

/**
 * The cipher of Pulsar's end-to-end encryption, on the JDK's AES. The client's own class needs the whole of Bouncy
 * Castle as a security provider, which is too much for the binary.
 */
final class PayloadCipher {
    static final int KEY_BITS = 256;
    static final int IV_BYTES = 12;
    private static final int TAG_BITS = 128;

    private PayloadCipher() {}

    static Cipher create(int mode, Key dataKey, byte[] iv) throws GeneralSecurityException {
        Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
        cipher.init(mode, dataKey, new GCMParameterSpec(TAG_BITS, iv));
        return cipher;
    }
}
