package dev.sluice.client;

import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.text.Text;
import java.lang.System.Logger;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** A view's values, and how the agent's rows update them. Updates and listeners run under this object's monitor. */
final class TableViewState<T, V> {
    private static final Logger LOG = System.getLogger(TableView.class.getName());

    final Map<String, V> values = new ConcurrentHashMap<>();
    private final RowDecoder<T> decoder;
    private final TableViewMessageMapper<T, V> mapper;
    private final @Nullable TopicCompactionStrategy<V> strategy;
    private final List<BiConsumer<String, @Nullable V>> listeners = new CopyOnWriteArrayList<>();
    private final Map<String, StoredMessage> withheld = new HashMap<>();

    /** A fingerprint of each key's last message, so that a new snapshot does not repeat a change. */
    private Map<String, Long> fingerprints = new HashMap<>();

    /** The fingerprints of keys from before the current snapshot that have not appeared in it yet. */
    private Map<String, Long> unconfirmed = new HashMap<>();

    TableViewState(
            RowDecoder<T> decoder, TableViewMessageMapper<T, V> mapper, @Nullable TopicCompactionStrategy<V> strategy) {
        this.decoder = decoder;
        this.mapper = mapper;
        this.strategy = strategy;
    }

    synchronized void beginSnapshot() {
        fingerprints.putAll(unconfirmed);
        unconfirmed = fingerprints;
        fingerprints = new HashMap<>();
    }

    synchronized void endSnapshot() {
        List.copyOf(unconfirmed.keySet()).forEach(this::delete);
        unconfirmed = new HashMap<>();
    }

    synchronized void put(StoredMessage row) {
        String key = TableMessage.keyOf(row);
        long fingerprint = 31 * (31 * (31 * row.getRunId() + row.getPosition()) + row.getPublishTime())
                + Arrays.hashCode(row.getData());
        fingerprints.put(key, fingerprint);
        if (!Objects.equals(unconfirmed.remove(key), fingerprint)) {
            applyRow(key, row);
        }
    }

    synchronized void delete(String key) {
        fingerprints.remove(key);
        withheld.remove(key);
        applyValue(key, null);
    }

    synchronized void retryWithheld() {
        Map.copyOf(withheld).forEach(this::applyRow);
    }

    synchronized Set<String> withheldKeys() {
        return Set.copyOf(withheld.keySet());
    }

    synchronized void listen(BiConsumer<String, @Nullable V> listener, boolean visitExisting) {
        if (visitExisting) {
            values.forEach(listener);
        }
        listeners.add(listener);
    }

    private void applyRow(String key, StoredMessage row) {
        TableMessage<T> message;
        try {
            message = decoder.decode(row);
        } catch (SluiceException e) {
            if (withheld.isEmpty()) {
                LOG.log(Logger.Level.ERROR, "The value of " + Text.quote(key) + " is withheld: " + e.getMessage());
            }
            withheld.put(key, row);
            return;
        }
        withheld.remove(key);
        if (message == null) {
            return;
        }
        V value;
        try {
            value = mapper.map(message);
        } catch (Throwable error) {
            runCallback(() -> {
                if (!mapper.onMappingError(message, error)) {
                    LOG.log(Logger.Level.ERROR, "Key " + Text.quote(key) + " keeps its previous value", error);
                }
            });
            return;
        }
        applyValue(key, value);
    }

    private void applyValue(String key, @Nullable V value) {
        runCallback(() -> {
            if (strategy != null && strategy.shouldKeepLeft(values.get(key), value)) {
                strategy.handleSkippedMessage(key, value);
                return;
            }
            values.compute(key, (unused, previous) -> value);
            listeners.forEach(listener -> runCallback(() -> listener.accept(key, value)));
        });
    }

    /** An exception in the user's code must not stop the view. */
    private static void runCallback(Runnable callback) {
        try {
            callback.run();
        } catch (Throwable error) {
            LOG.log(Logger.Level.ERROR, "A callback of a table view failed", error);
        }
    }
}
