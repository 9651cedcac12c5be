package dev.sluice.monitor;

import dev.sluice.message.Json;
import dev.sluice.message.Text;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import org.jboss.logmanager.formatters.PatternFormatter;

/** The agent's latest warnings and errors, for those who cannot get at its log. Thread-safe. */
final class LastErrors extends Handler {
    private static final int KEPT = 10;
    private static final int MAX_CHARS = 500;

    /** Held, since a logger that nobody holds may be collected with its handlers. */
    private final Logger source = Logger.getLogger("dev.sluice");

    private final Deque<Json> newestFirst = new ArrayDeque<>();

    void listen() {
        source.addHandler(this);
    }

    @Override
    public synchronized void publish(LogRecord record) {
        if (record.getLevel().intValue() < Level.WARNING.intValue()) {
            return;
        }
        String message = Text.printable(new PatternFormatter("%s").format(record));
        newestFirst.addFirst(new Json()
                .put("time", record.getMillis())
                .put("message", message.length() > MAX_CHARS ? message.substring(0, MAX_CHARS) + "..." : message));
        if (newestFirst.size() > KEPT) {
            newestFirst.removeLast();
        }
    }

    synchronized List<Json> describe() {
        return List.copyOf(newestFirst);
    }

    @Override
    public void flush() {}

    @Override
    public void close() {
        source.removeHandler(this);
    }
}
