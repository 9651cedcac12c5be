package dev.sluice.client;

import java.util.Collection;
import java.util.Collections;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The latest value of each key of a topic, in this program's heap and kept up to date. It rides out a restart of the
 * agent. Thread-safe. Listeners run on the view's own thread.
 */
public final class TableView<T> implements SluiceClient.Part {
    private final SluiceClient client;
    private final AgentTable table;
    private final ViewRows<?, T> rows;
    private final ViewFeed feed;
    private final Map<String, T> values;

    private TableView(SluiceClient client, AgentTable table, ViewRows<?, T> rows) {
        this.client = client;
        this.table = table;
        this.rows = rows;
        this.feed = new ViewFeed(table, rows);
        this.values = Collections.unmodifiableMap(rows.values);
    }

    static <T> TableView<T> open(SluiceClient client, AgentTable table, ViewRows<?, T> rows) throws SluiceException {
        table.awaitLoaded();
        TableView<T> view = new TableView<>(client, table, rows);
        client.parts.add(view);
        view.feed.start();
        try {
            Background.await(view.feed.loaded);
        } catch (SluiceException e) {
            view.close();
            throw e;
        }
        return view;
    }

    public int size() {
        return values.size();
    }

    public boolean isEmpty() {
        return values.isEmpty();
    }

    public boolean containsKey(String key) {
        return values.containsKey(key);
    }

    public @Nullable T get(String key) {
        return values.get(key);
    }

    public Set<Map.Entry<String, T>> entrySet() {
        return values.entrySet();
    }

    public Set<String> keySet() {
        return values.keySet();
    }

    public Collection<T> values() {
        return values.values();
    }

    public void forEach(BiConsumer<String, T> action) {
        values.forEach(action);
    }

    /** Tells the action of each change from now on, with null for a delete. */
    public void listen(BiConsumer<String, @Nullable T> action) {
        rows.listen(action, false);
    }

    /** Shows the action all entries and then each change, with no gap or repeat between the two. */
    public void forEachAndListen(BiConsumer<String, @Nullable T> action) {
        rows.listen(action, true);
    }

    /** The keys whose latest message could not be decrypted, under {@link ConsumerCryptoFailureAction#FAIL}. */
    public Set<String> withheldKeys() {
        return rows.withheldKeys();
    }

    /** Waits until the view reflects all that its topic holds now, upstream too if it is a mirror. */
    public void refresh() throws SluiceException {
        if (feed.isOwnThread()) {
            throw new IllegalStateException("a listener cannot wait for its own view");
        }
        Background.await(feed.reach(table.refresh()), table.timeoutMillis());
        rows.retryWithheld();
    }

    public CompletableFuture<@Nullable Void> refreshAsync() {
        return Background.run(() -> {
                    refresh();
                    return this;
                })
                .thenRun(() -> {});
    }

    /** The values stay as they are. The table stays in the agent. */
    @Override
    public void close() {
        client.parts.remove(this);
        feed.close();
    }

    public CompletableFuture<@Nullable Void> closeAsync() {
        close();
        return CompletableFuture.completedFuture(null);
    }
}
