package dev.sluice.client;

import dev.sluice.message.StoredMessage;
import dev.sluice.message.Text;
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

/** A view's values, and what each row of the agent's does to them. Changes and listeners run under its monitor. */
final class ViewRows<T, V> {
    private static final Logger LOG = System.getLogger(TableView.class.getName());

    final Map<String, V> values = new ConcurrentHashMap<>();
    private final RowReader<T> reader;
    private final TableViewMessageMapper<T, V> mapper;
    private final @Nullable TopicCompactionStrategy<V> strategy;
    private final List<BiConsumer<String, @Nullable V>> listeners = new CopyOnWriteArrayList<>();
    private final Map<String, StoredMessage> withheld = new HashMap<>();

    /** Tells, for each key, which message was seen last, so that a new snapshot repeats no change. */
    private Map<String, Long> seen = new HashMap<>();

    /** Those that were seen before the present snapshot, and have not come up in it yet. */
    private Map<String, Long> unconfirmed = new HashMap<>();

    ViewRows(RowReader<T> reader, TableViewMessageMapper<T, V> mapper, @Nullable TopicCompactionStrategy<V> strategy) {
        this.reader = reader;
        this.mapper = mapper;
        this.strategy = strategy;
    }

    synchronized void beginSnapshot() {
        seen.putAll(unconfirmed);
        unconfirmed = seen;
        seen = new HashMap<>();
    }

    synchronized void endSnapshot() {
        List.copyOf(unconfirmed.keySet()).forEach(this::delete);
        unconfirmed = new HashMap<>();
    }

    synchronized void put(StoredMessage row) {
        String key = TableMessage.keyOf(row);
        long identity = 31 * (31 * (31 * row.run() + row.getPosition()) + row.getPublishTime())
                + Arrays.hashCode(row.getData());
        seen.put(key, identity);
        if (!Objects.equals(unconfirmed.remove(key), identity)) {
            take(key, row);
        }
    }

    synchronized void delete(String key) {
        seen.remove(key);
        withheld.remove(key);
        change(key, null);
    }

    synchronized void retryWithheld() {
        Map.copyOf(withheld).forEach(this::take);
    }

    synchronized Set<String> withheldKeys() {
        return Set.copyOf(withheld.keySet());
    }

    synchronized void listen(BiConsumer<String, @Nullable V> listener, boolean afterForEach) {
        if (afterForEach) {
            values.forEach(listener);
        }
        listeners.add(listener);
    }

    private void take(String key, StoredMessage row) {
        TableMessage<T> message;
        try {
            message = reader.read(row);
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
            guard(() -> {
                if (!mapper.onMappingError(message, error)) {
                    LOG.log(Logger.Level.ERROR, "Key " + Text.quote(key) + " keeps its previous value", error);
                }
            });
            return;
        }
        change(key, value);
    }

    private void change(String key, @Nullable V value) {
        guard(() -> {
            if (strategy != null && strategy.shouldKeepLeft(values.get(key), value)) {
                strategy.handleSkippedMessage(key, value);
                return;
            }
            values.compute(key, (unused, previous) -> value);
            listeners.forEach(listener -> guard(() -> listener.accept(key, value)));
        });
    }

    /** The program's own code must not stop its view. */
    private static void guard(Runnable callback) {
        try {
            callback.run();
        } catch (Throwable error) {
            LOG.log(Logger.Level.ERROR, "A callback of a table view failed", error);
        }
    }
}
