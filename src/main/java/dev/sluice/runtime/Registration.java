package dev.sluice.runtime;

/** The handle of a registered listener. Closing the handle removes the listener, and may be repeated. */
public interface Registration extends AutoCloseable {
    @Override
    void close();
}
