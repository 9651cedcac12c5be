package dev.sluice.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.config.TableSettings;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.Text;
import dev.sluice.store.Rows.Row;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** What a message does to a table. */
final class Rule {
    private static final Logger LOG = Logger.getLogger(Rule.class);

    private final TableSettings settings;
    private final Definition definition;
    private final Range kept;
    private final @Nullable Mapping mapping;
    private final boolean emptyDeletes;
    private long failures;

    Rule(TableSettings settings, Definition definition, boolean emptyDeletes) {
        this.settings = settings;
        this.definition = definition;
        this.kept = Range.ALL.withPrefix(settings.keyPrefix().getBytes(UTF_8));
        this.mapping = settings.value().isEmpty() ? null : Mapping.of(settings.value());
        this.emptyDeletes = emptyDeletes;
    }

    /** Gives the row that the message makes, or null if it changes nothing. */
    @Nullable
    Row apply(StoredMessage message, Generation rows) {
        byte[] bytes = message.getKeyBytes();
        if (bytes == null || !kept.contains(bytes)) {
            return null;
        }
        Key key = new Key(bytes);
        Row previous = settings.byEventTime() ? rows.get(key) : null;
        if (previous != null && previous.message().getEventTime() > message.getEventTime()) {
            return null;
        }
        Row row = rowOf(message);
        if (row != null) {
            rows.put(key, row);
        }
        return row;
    }

    private @Nullable Row rowOf(StoredMessage message) {
        boolean deletes = message.size() == 0 && (emptyDeletes || message.getData() == null);
        if (deletes || mapping == null) {
            return new Row(message, deletes);
        }
        try {
            ByteBuffer value = mapping.valueOf(message);
            return new Row(
                    message.toBuilder()
                            .encrypted(false)
                            .allocatedValue(value)
                            .buildStored(message.run(), message.getPosition(), message.getPublishTime()),
                    value == null);
        } catch (IOException e) {
            definition.mappingFailures++;
            // The 1st, 2nd, 4th and so on, so that a topic full of them cannot fill the log.
            if (Long.bitCount(++failures) == 1) {
                LOG.warnf(
                        "Table %s keeps the previous value of key %s, since %s (%d such so far)",
                        settings.name(),
                        Text.quote(String.valueOf(message.getKey())),
                        Text.printable(String.valueOf(e.getMessage())),
                        definition.mappingFailures);
            }
            return null;
        }
    }
}
