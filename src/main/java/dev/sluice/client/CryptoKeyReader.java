package dev.sluice.client;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Gives RSA keys, in PEM, by their names. They stay in the calling program. */
public interface CryptoKeyReader {
    /** For a producer. Null means that there is none. */
    default byte @Nullable [] getPublicKey(String keyName) throws IOException {
        return null;
    }

    /** For a view. Null means that there is none. */
    default byte @Nullable [] getPrivateKey(String keyName) throws IOException {
        return null;
    }
}
