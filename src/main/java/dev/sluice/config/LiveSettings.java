package dev.sluice.config;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/**
 * The settings that are in force, which a reload replaces. A part calls {@link #get} for each piece of work, and keeps
 * only values that need a restart to change. Thread-safe.
 */
public final class LiveSettings {
    private final List<Consumer<Settings>> listeners = new CopyOnWriteArrayList<>();
    private volatile Settings current;

    public LiveSettings(Settings initial) {
        current = initial;
    }

    public Settings get() {
        return current;
    }

    /**
     * Registers a part that must act on new settings. Listeners run on the reload's thread in the order in which they
     * were registered, once {@link #get} returns the new settings, and the reload is answered after them. A listener
     * compares the settings with what it runs on, and leaves alone what has not changed. If it throws, it is called
     * again later.
     */
    public void onChange(Consumer<Settings> listener) {
        listeners.add(listener);
    }

    /** Puts the settings in force. Calls all listeners even if one fails, and then throws the first failure. */
    public void set(Settings next) {
        current = next;
        RuntimeException failure = null;
        for (Consumer<Settings> listener : listeners) {
            try {
                listener.accept(next);
            } catch (RuntimeException e) {
                failure = failure == null ? e : failure;
            }
        }
        if (failure != null) {
            throw failure;
        }
    }
}
