package dev.sluice.cli;

import dev.sluice.cli.terminal.Terminal;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.text.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Prints a table's rows as JSON, tab-separated, or on a terminal in columns that are aligned a page at a time. */
final class RowPrinter {
    private static final int PAGE_ROWS = 200;
    private static final int MAX_KEY_WIDTH = 60;

    private final Terminal out;
    private final boolean json;
    private final boolean aligned = Terminal.isTerminal(1);
    private final List<Map.Entry<String, Json>> page = new ArrayList<>();
    private int keyWidth = 1;

    RowPrinter(Terminal out, boolean json) {
        this.out = out;
        this.json = json;
    }

    /** Prints a row. A label that is not empty goes in a column before the key. */
    void print(String label, Json row) {
        if (json) {
            out.json(row);
        } else if (aligned) {
            page.add(Map.entry(label, row));
            keyWidth = Math.max(keyWidth, Math.min(MAX_KEY_WIDTH, key(row).length()));
            if (page.size() == PAGE_ROWS) {
                flush();
            }
        } else {
            out.plain(label.isEmpty() ? "" : label + "\t");
            out.data(row.bytes("key"));
            out.plain("\t");
            printValue(row);
        }
    }

    void flush() {
        for (Map.Entry<String, Json> row : page) {
            out.plain((row.getKey().isEmpty() ? "" : "%-6s  ".formatted(row.getKey()))
                    + ("%-" + keyWidth + "s  ").formatted(key(row.getValue())));
            printValue(row.getValue());
        }
        page.clear();
        out.flush();
    }

    private void printValue(Json row) {
        out.data(row.bytes("value"));
        out.plain("\n");
    }

    private static String key(Json row) {
        return Text.printable(row.has("key") ? row.text("key") : row.text("keyBase64"));
    }
}
