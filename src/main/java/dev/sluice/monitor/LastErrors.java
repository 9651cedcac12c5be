package dev.sluice.monitor;

import dev.sluice.message.internal.text.Text;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import org.jboss.logmanager.formatters.PatternFormatter;

/** Keeps the agent's latest warnings and errors, for users who have no access to its log. Thread-safe. */
final class LastErrors extends Handler {
    private static final int MAX_ENTRIES = 10;
    private static final int MAX_CHARS = 500;

    /** A strong reference, since an unreferenced logger may be garbage-collected along with its handlers. */
    private final Logger source = Logger.getLogger("dev.sluice");

    private final Deque<LoggedError> newestFirst = new ArrayDeque<>();

    void listen() {
        source.addHandler(this);
    }

    @Override
    public synchronized void publish(LogRecord record) {
        if (record.getLevel().intValue() < Level.WARNING.intValue()) {
            return;
        }
        String message = Text.printable(new PatternFormatter("%s").format(record));
        newestFirst.addFirst(new LoggedError(
                record.getMillis(), message.length() > MAX_CHARS ? message.substring(0, MAX_CHARS) + "..." : message));
        if (newestFirst.size() > MAX_ENTRIES) {
            newestFirst.removeLast();
        }
    }

    synchronized List<LoggedError> newestFirst() {
        return List.copyOf(newestFirst);
    }

    @Override
    public void flush() {}

    @Override
    public void close() {
        source.removeHandler(this);
    }
}
