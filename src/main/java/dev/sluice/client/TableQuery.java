package dev.sluice.client;

import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.text.Urls;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A query for rows of a table, from {@link TableReader#query}. It is immutable: each setting returns a new query, so a
 * query can be shared and run any number of times. The agent checks it when it runs, and refuses a malformed one with
 * status 400.
 */
public final class TableQuery<T> {
    /**
     * Some rows of a query.
     *
     * @param index the field whose index the agent has used, or null if it used none
     * @param cursor for {@link TableQuery#after}, or null if there are no more rows. The next page may be empty.
     */
    public record Page<T>(
            List<TableMessage<T>> rows,
            @Nullable String index,
            @Nullable String cursor) {}

    private final TableReader<T> reader;
    private final String conditions;
    private final Map<String, String> settings;

    TableQuery(TableReader<T> reader, String conditions, Map<String, String> settings) {
        this.reader = reader;
        this.conditions = conditions;
        this.settings = settings;
    }

    /** Adds a condition. All conditions must hold. */
    public TableQuery<T> where(Where condition) {
        return new TableQuery<>(reader, conditions + condition.parameter(), settings);
    }

    public TableQuery<T> keyPrefix(String prefix) {
        return with("prefix", prefix);
    }

    /** Reduces each row's value to a JSON object with only these fields. */
    public TableQuery<T> fields(String... pointers) {
        if (Stream.of(pointers).anyMatch(pointer -> pointer.contains(","))) {
            throw new IllegalArgumentException("a field with a comma in its name cannot be picked");
        }
        return with("fields", String.join(",", pointers));
    }

    /** Sorts by an indexed field, instead of by key. */
    public TableQuery<T> orderBy(String pointer) {
        return with("order", pointer).with("descending", "false");
    }

    public TableQuery<T> orderByDescending(String pointer) {
        return with("order", pointer).with("descending", "true");
    }

    /** Starts after the page that had this cursor. */
    public TableQuery<T> after(String cursor) {
        return with("cursor", cursor);
    }

    /** Returns the first row, or null if none matches. */
    public @Nullable TableMessage<T> first() throws SluiceException {
        List<TableMessage<T>> rows = page(1).rows();
        return rows.isEmpty() ? null : rows.get(0);
    }

    public Page<T> page(int maxRows) throws SluiceException {
        if (maxRows < 1) {
            throw new IllegalArgumentException("a page must have room for at least one row");
        }
        return Retry.withTimeout(reader.table.timeoutMillis(), () -> {
            List<TableMessage<T>> rows = new ArrayList<>();
            Json end = reader.read(with("limit", Integer.toString(maxRows)).address("/keys"), null, rows::add);
            return new Page<>(
                    List.copyOf(rows),
                    end.has("index") ? end.text("index") : null,
                    end.has("cursor") ? end.text("cursor") : null);
        });
    }

    /** Visits the rows until the visitor returns false, and keeps none of them in the heap. */
    public void forEach(Predicate<TableMessage<T>> visitor) throws SluiceException {
        reader.read(address("/keys"), null, visitor);
    }

    /** Counts the rows that meet the conditions and have the key prefix. The other settings do not apply. */
    public long count() throws SluiceException {
        Map<String, String> selection = new HashMap<>(settings);
        selection.keySet().retainAll(Set.of("prefix"));
        AgentTable table = reader.table;
        String path = table.path() + new TableQuery<>(reader, conditions, selection).address("/count");
        // The agent sends nothing until it has counted, which takes long in a large table.
        return Retry.withTimeout(table.timeoutMillis(), () -> table.http().call("GET", path, Long.MAX_VALUE))
                .number("count");
    }

    private TableQuery<T> with(String name, String value) {
        Map<String, String> changed = new HashMap<>(settings);
        changed.put(name, value);
        return new TableQuery<>(reader, conditions, changed);
    }

    private String address(String resource) {
        StringBuilder query = new StringBuilder(conditions);
        settings.forEach(
                (name, value) -> query.append('&').append(name).append('=').append(Urls.escape(value)));
        return query.isEmpty() ? resource : resource + "?" + query.substring(1);
    }
}
