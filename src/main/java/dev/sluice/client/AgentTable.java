package dev.sluice.client;

import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.text.Urls;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * A handle to the agent's table from which a view or a table reader reads.
 *
 * @param isNew whether the table did not exist until it was declared for this handle
 */
record AgentTable(AgentHttp http, String name, long timeoutMillis, boolean isNew) {
    static final String CRYPTO_FAILURE_ACTION = "crypto-failure-action";

    private static final long POLL_INTERVAL_MILLIS = 50;
    private static final long CATCH_UP_TIMEOUT_MILLIS = 5_000;

    /** With any of these settings, a table's rows differ from its topic's latest messages. */
    private static final List<String> MAPPING_SETTINGS = List.of("decode", "value", "key-prefix", "row-ttl");

    /** Finds a table that has the wanted settings, or else declares one. */
    static AgentTable find(AgentHttp http, Map<String, String> wanted, boolean partial, long timeoutMillis)
            throws SluiceException {
        Json tables = Retry.withTimeout(timeoutMillis, () -> http.call("GET", "/v1/tables"));
        Map<String, String> keys = new TreeMap<>(wanted);
        List<String> candidates = tables.names().stream()
                .filter(name -> isPlainTableOf(tables.object(name).object("settings"), keys))
                .sorted(Comparator.comparing(name -> tables.object(name).number("lacks")))
                .toList();
        if (!candidates.isEmpty() && tables.object(candidates.get(0)).has("cluster")) {
            keys.putIfAbsent("cluster", tables.object(candidates.get(0)).text("cluster"));
        }
        if (!keys.containsKey("cluster")) {
            // The other settings are for mirrors: a local topic has no partitions or subscriptions, and the agent does
            // not decrypt it.
            keys.keySet().retainAll(Set.of("topic"));
        }
        for (String name : candidates) {
            Json settings = tables.object(name).object("settings");
            boolean sameAction = keys.containsKey(CRYPTO_FAILURE_ACTION)
                    || !settings.has(CRYPTO_FAILURE_ACTION)
                    || settings.text(CRYPTO_FAILURE_ACTION).equals("fail");
            if (sameAction
                    && keys.entrySet().stream().allMatch(key -> key.getValue().equals(settings.text(key.getKey())))) {
                return new AgentTable(http, name, timeoutMillis, false);
            }
        }
        String name = nameFor(keys);
        AgentTable table = new AgentTable(http, name, timeoutMillis, !tables.has(name));
        table.declare(keys, partial);
        return table;
    }

    private static boolean isPlainTableOf(Json settings, Map<String, String> wanted) {
        return settings.text("topic").equals(wanted.get("topic"))
                && settings.text("cluster").equals(wanted.getOrDefault("cluster", settings.text("cluster")))
                && MAPPING_SETTINGS.stream().noneMatch(settings::has)
                && (!settings.has("compaction") || settings.text("compaction").equals("arrival"));
    }

    private static String nameFor(Map<String, String> keys) {
        String cluster = keys.get("cluster");
        return ("view." + (cluster == null ? "" : cluster + ".") + keys.get("topic")
                        + (keys.containsKey(CRYPTO_FAILURE_ACTION) ? "." + keys.get(CRYPTO_FAILURE_ACTION) : ""))
                .replaceAll("[^\\w.-]+", ".");
    }

    private void declare(Map<String, String> keys, boolean partial) throws SluiceException {
        StringBuilder query = new StringBuilder("?partial=" + partial);
        keys.forEach((key, value) -> query.append('&').append(key).append('=').append(Urls.escape(value)));
        call("PUT", query.toString());
    }

    /**
     * Opens a view or a reader. If that fails and the table is new, the table is dropped. A mirror of a misspelt topic
     * would otherwise keep trying for ever, and refuse local sends to that topic.
     */
    <R> R dropIfFails(AgentCall<R> open) throws SluiceException {
        try {
            return open.run();
        } catch (SluiceException | RuntimeException e) {
            if (isNew) {
                dropAfter(e);
            }
            throw e;
        }
    }

    /** The failure may be an interrupt, which would end this request too. */
    private void dropAfter(Exception failure) {
        boolean interrupted = Thread.interrupted();
        try {
            http.call("DELETE", path());
        } catch (SluiceException e) {
            failure.addSuppressed(e);
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    String path() {
        return "/v1/tables/" + Urls.escape(name);
    }

    /**
     * Waits until the table has loaded, and fails only if loading reports errors for the whole timeout. An online
     * mirror also catches up with its upstream. An offline mirror returns at once.
     */
    void awaitLoaded() throws SluiceException {
        long lastHealthyNanos = System.nanoTime();
        Json table = call("GET", "");
        while (table.text("state").equals("loading")) {
            if (!table.has("error")) {
                lastHealthyNanos = System.nanoTime();
            } else if (Retry.millisSince(lastHealthyNanos) > timeoutMillis) {
                throw new SluiceException("table " + name + " cannot load: " + table.text("error"), null);
            }
            Retry.sleep(POLL_INTERVAL_MILLIS);
            table = call("GET", "");
        }
        if (table.has("cluster")
                && (List.of("live", "stale").contains(table.text("state")) || table.flag("catchingUp"))) {
            try {
                refresh(CATCH_UP_TIMEOUT_MILLIS);
            } catch (SluiceException justWentOffline) {
                // The mirror has loaded, so its present rows are good enough.
            }
        }
    }

    /** Returns the table's version once the table reflects all that the topic holds now. */
    TableVersion refresh() throws SluiceException {
        return Retry.withTimeout(timeoutMillis, () -> refresh(timeoutMillis));
    }

    private TableVersion refresh(long millis) throws SluiceException {
        return TableVersion.of(http.call("POST", path() + "/refresh?timeout=" + millis + "ms", millis));
    }

    Json call(String method, String suffix) throws SluiceException {
        return Retry.withTimeout(timeoutMillis, () -> http.call(method, path() + suffix));
    }
}
