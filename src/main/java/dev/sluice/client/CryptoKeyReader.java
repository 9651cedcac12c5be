package dev.sluice.client;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Provides RSA keys in PEM format, by name. The keys never leave the calling program. */
public interface CryptoKeyReader {
    /** Returns the public key that a producer encrypts with, or null if there is none of that name. */
    default byte @Nullable [] getPublicKey(String keyName) throws IOException {
        return null;
    }

    /** Returns the private key that a view decrypts with, or null if there is none of that name. */
    default byte @Nullable [] getPrivateKey(String keyName) throws IOException {
        return null;
    }
}
