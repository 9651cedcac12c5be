package dev.sluice.runtime;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** Any number of listeners for one kind of event. Thread-safe. */
public final class Listeners<T> {

    private final Map<Object, Consumer<T>> listeners = new ConcurrentHashMap<>();

    public Registration add(Consumer<T> listener) {
        Object key = new Object();
        listeners.put(key, listener);
        return () -> listeners.remove(key);
    }

    /** Calls every listener on this thread, in no particular order. */
    public void fire(T event) {
        listeners.values().forEach(listener -> runIsolated(() -> listener.accept(event)));
    }

    /** Runs a callback and reports its failure, so that the failure affects neither the caller nor other callbacks. */
    public static void runIsolated(Runnable callback) {
        try {
            callback.run();
        } catch (RuntimeException | OutOfMemoryError e) {
            Supervisor.global().report("A callback", e);
        }
    }
}
