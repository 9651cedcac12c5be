package dev.sluice.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.config.TableSettings;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.RawMessageBuilder;
import dev.sluice.message.internal.text.Text;
import dev.sluice.store.state.KeyRange;
import dev.sluice.store.state.RowStore.Row;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Decides how a message changes a table: by its key prefix, its compaction order and its value mapping. */
final class RowResolver {
    private static final Logger LOG = Logger.getLogger(RowResolver.class);

    private final TableSettings settings;

    private final KeyRange keyRange;
    private final @Nullable ValueMapper mapper;
    private final boolean emptyDeletes;
    private long mappingFailures;
    private long failuresInThisRun;

    RowResolver(TableSettings settings, boolean emptyDeletes, long mappingFailures) {
        this.settings = settings;
        this.mappingFailures = mappingFailures;
        this.keyRange = KeyRange.ALL.withPrefix(settings.keyPrefix().getBytes(UTF_8));
        this.mapper = settings.value().isEmpty() ? null : ValueMapper.of(settings.value());
        this.emptyDeletes = emptyDeletes;
    }

    long mappingFailures() {
        return mappingFailures;
    }

    /** Applies a message, and returns the new row or tombstone. Returns null if the message changes nothing. */
    @Nullable
    Row apply(StoredMessage message, Generation rows) {
        byte[] bytes = message.getKeyBytes();
        if (bytes == null || !keyRange.contains(bytes)) {
            return null;
        }
        RowKey key = new RowKey(bytes);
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
        if (deletes || mapper == null) {
            return new Row(message, deletes);
        }
        try {
            ByteBuffer value = mapper.valueOf(message);
            return new Row(
                    new RawMessageBuilder(message)
                            .encrypted(false)
                            .allocatedValue(value)
                            .buildStored(message.getRunId(), message.getPosition(), message.getPublishTime()),
                    value == null);
        } catch (IOException e) {
            mappingFailures++;
            // Logs only the 1st, 2nd, 4th, 8th failure and so on, so that a topic full of them cannot flood the log.
            if (Long.bitCount(++failuresInThisRun) == 1) {
                LOG.warnf(
                        "Table %s keeps the previous value of key %s, since %s (%d such so far)",
                        settings.name(),
                        Text.quote(String.valueOf(message.getKey())),
                        Text.printable(String.valueOf(e.getMessage())),
                        mappingFailures);
            }
            return null;
        }
    }
}
