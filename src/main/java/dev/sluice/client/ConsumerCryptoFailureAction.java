package dev.sluice.client;

/** What a view does with a message that it cannot decrypt. */
public enum ConsumerCryptoFailureAction {
    /** Withholds it, and tries again at each refresh. Its key keeps the previous value. */
    FAIL,
    /** Drops it. Its key keeps the previous value. */
    DISCARD,
    /** Hands over the ciphertext. */
    CONSUME
}
