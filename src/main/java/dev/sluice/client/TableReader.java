package dev.sluice.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.TableEvent;
import dev.sluice.message.internal.WireFormat;
import dev.sluice.message.internal.text.Urls;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads a table in the agent directly, and keeps nothing of it in the heap. Thread-safe. */
public final class TableReader<T> {
    final AgentTable table;
    private final RowDecoder<T> decoder;

    TableReader(AgentTable table, RowDecoder<T> decoder) {
        this.table = table;
        this.decoder = decoder;
    }

    public @Nullable T get(String key) throws SluiceException {
        TableMessage<T> message = getMessage(key.getBytes(UTF_8));
        return message == null ? null : message.getValue();
    }

    /** Returns a row with its metadata, or null if the key has none. */
    public @Nullable TableMessage<T> getMessage(byte[] key) throws SluiceException {
        List<TableMessage<T>> found = lookUp(List.of(key));
        return found.isEmpty() ? null : found.get(0);
    }

    /** Looks up all the keys in one request. Keys without a row are left out of the result. */
    public Map<String, T> getAll(Collection<String> keys) throws SluiceException {
        Map<String, T> values = new LinkedHashMap<>();
        lookUp(keys.stream().map(key -> key.getBytes(UTF_8)).toList())
                // A row's own key may be in base64, and would then not be the one that was asked for.
                .forEach(message -> values.put(
                        new String(
                                Objects.requireNonNull(
                                        message.getStoredMessage().getKeyBytes()),
                                UTF_8),
                        message.getValue()));
        return values;
    }

    /** Visits the rows whose keys start with the prefix, in key order, until the visitor returns false. */
    public void scan(String prefix, Predicate<TableMessage<T>> visitor) throws SluiceException {
        read("/keys?prefix=" + Urls.escape(prefix), null, visitor);
    }

    /**
     * Visits the rows with keys from {@code from} up to, but excluding, {@code before}, until the visitor returns
     * false.
     */
    public void scan(String from, String before, Predicate<TableMessage<T>> visitor) throws SluiceException {
        read("/keys?from=" + Urls.escape(from) + "&before=" + Urls.escape(before), null, visitor);
    }

    /** Returns a query for all rows, which its methods narrow by the rows' fields, sort and page. */
    public TableQuery<T> query() {
        return new TableQuery<>(this, "", Map.of());
    }

    /** Counts the rows. The agent reads every row to do so. */
    public long count() throws SluiceException {
        return query().count();
    }

    /** Waits until the table reflects all that its topic holds now. */
    public void refresh() throws SluiceException {
        table.refresh();
    }

    private List<TableMessage<T>> lookUp(List<byte[]> keys) throws SluiceException {
        byte[] body = keys.stream()
                .map(key -> '"' + Base64.getEncoder().encodeToString(key) + '"')
                .collect(Collectors.joining(",", "[", "]"))
                .getBytes(UTF_8);
        return Retry.withTimeout(table.timeoutMillis(), () -> {
            List<TableMessage<T>> found = new ArrayList<>();
            read("/lookup?base64", body, found::add);
            return found;
        });
    }

    /** Returns the details of the last event, which for a query with a limit describe the page. */
    Json read(String suffix, byte @Nullable [] body, Predicate<TableMessage<T>> visitor) throws SluiceException {
        FrameReader rows = new FrameReader(table.http(), table.path() + suffix, body);
        boolean readToEnd = false;
        Json details = new Json();
        try {
            for (TableEvent event = rows.nextOrNull(WireFormat::decodeEvent);
                    event != null;
                    event = rows.nextOrNull(WireFormat::decodeEvent)) {
                StoredMessage row = event.row();
                details = event.details();
                TableMessage<T> message = row == null ? null : decoder.decode(row);
                if (message != null && !visitor.test(message)) {
                    return details;
                }
            }
            readToEnd = true;
            return details;
        } finally {
            // The JDK reuses a connection that was read to its end, so close only the others.
            if (!readToEnd) {
                rows.close();
            }
        }
    }
}
