package dev.sluice.compare.servers;

import dev.sluice.compare.load.Load;
import dev.sluice.compare.load.Products;
import dev.sluice.testing.Harness;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A table of {@link Products} in SQLite, in this process. It is as durable as the agent: a write-ahead log that is
 * synced at each commit. Its cache is about as large as all the memory that the agent uses while it fills a table.
 */
public final class Sqlite implements AutoCloseable {
    private static final int CACHE_KIB = 64 << 10;

    private final Path folder = Harness.folder("sqlite");
    private final java.sql.Connection database =
            DriverManager.getConnection("jdbc:sqlite:" + folder.resolve("products.db"));

    /** @param indexed the names of the fields that get an index */
    public Sqlite(List<String> indexed) throws SQLException {
        try (Statement setup = database.createStatement()) {
            setup.execute("PRAGMA journal_mode=WAL");
            setup.execute("PRAGMA synchronous=FULL");
            setup.execute("PRAGMA cache_size=-" + CACHE_KIB);
            // With keys in random order, an ordinary table fills faster than one WITHOUT ROWID.
            setup.execute("CREATE TABLE products (key TEXT PRIMARY KEY, value TEXT)");
            for (String field : indexed) {
                setup.execute("CREATE INDEX by_" + field + " ON products (value ->> '$." + field + "')");
            }
        }
    }

    /** Prepares the rows now, and writes them in transactions of this many when the load runs. */
    public Load fill(int rows, int perTransaction) {
        String[] keys = IntStream.range(0, rows).mapToObj(Products::key).toArray(String[]::new);
        String[] values = IntStream.range(0, rows).mapToObj(Products::value).toArray(String[]::new);
        return () -> {
            database.setAutoCommit(false);
            try (PreparedStatement upsert = database.prepareStatement(
                    "INSERT INTO products VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value")) {
                for (int row = 0; row < rows; row++) {
                    upsert.setString(1, keys[row]);
                    upsert.setString(2, values[row]);
                    upsert.addBatch();
                    if ((row + 1) % perTransaction == 0 || row + 1 == rows) {
                        upsert.executeBatch();
                        database.commit();
                    }
                }
            }
            database.setAutoCommit(true);
        };
    }

    /** Reads the key and the value of each row that meets the condition, and returns how many there are. */
    public int select(String condition) throws SQLException {
        int count = 0;
        try (Statement query = database.createStatement();
                ResultSet rows = query.executeQuery("SELECT key, value FROM products WHERE " + condition)) {
            while (rows.next()) {
                count += rows.getString(1).length() + rows.getString(2).length() > 0 ? 1 : 0;
            }
        }
        return count;
    }

    @Override
    public void close() throws SQLException, IOException {
        database.close();
        try (Stream<Path> files = Files.list(folder)) {
            for (Path file : files.toList()) {
                Files.delete(file);
            }
        }
        Files.delete(folder);
    }
}
