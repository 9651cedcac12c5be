package dev.sluice.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.config.TableSettings;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.RawMessageBuilder;
import dev.sluice.message.internal.text.Text;
import dev.sluice.store.state.KeyRange;
import dev.sluice.store.state.Row;
import dev.sluice.store.state.RowKey;
import dev.sluice.table.rows.Generation;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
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

    /** Returns whether the table keeps this key. Needs no lock. */
    boolean accepts(byte[] key) {
        return keyRange.contains(key);
    }

    /**
     * Returns whether a message deletes its key. Needs no lock.
     *
     * @param valueLength -1 for a null value
     */
    boolean deletes(int valueLength) {
        return valueLength < 0 || (valueLength == 0 && emptyDeletes);
    }

    /** Returns whether the row is stored, as opposed to only removing its key. Needs no lock. */
    boolean takesRoom(Row row) {
        return !row.isTombstone() || settings.byEventTime();
    }

    /** Returns the unmapped rows of those messages that have a key which the table keeps. Needs no lock. */
    List<Row> rowsOf(List<StoredMessage> messages, long writtenAt) {
        List<Row> rows = new ArrayList<>(messages.size());
        for (StoredMessage message : messages) {
            byte[] key = message.getKeyBytes();
            if (key != null && accepts(key)) {
                boolean isNull = message.size() == 0 && message.getData() == null;
                rows.add(Row.of(message, deletes(isNull ? -1 : message.size()), writtenAt));
            }
        }
        return rows;
    }

    /** Returns the row or tombstone that an unmapped row puts into these rows, or null if it changes nothing. */
    @Nullable
    Row resolve(Row unmapped, Generation rows) {
        Row previous = settings.byEventTime() ? rows.get(new RowKey(unmapped.key())) : null;
        if (previous != null
                && !previous.isLeftOver()
                && !previous.isExpired()
                && previous.message().getEventTime() > unmapped.message().getEventTime()) {
            return null;
        }
        return mapper == null || unmapped.isTombstone() ? unmapped : map(unmapped, mapper);
    }

    private @Nullable Row map(Row unmapped, ValueMapper mapper) {
        StoredMessage message = unmapped.message();
        try {
            ByteBuffer value = mapper.valueOf(message);
            return Row.of(
                    new RawMessageBuilder(message)
                            .encrypted(false)
                            .replaceValue(value)
                            .buildStored(message.getRunId(), message.getPosition(), message.getPublishTime()),
                    value == null,
                    unmapped.writtenAt());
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
