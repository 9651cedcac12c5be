package dev.sluice.client;

/** What a view does with a message that it cannot decrypt. */
public enum ConsumerCryptoFailureAction {
    /** Withholds the message, and tries again at each refresh. The key keeps its previous value. */
    FAIL,
    /** Drops the message. The key keeps its previous value. */
    DISCARD,
    /** Delivers the ciphertext as the value. */
    CONSUME
}
