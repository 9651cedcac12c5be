package dev.sluice.table.mapping;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.config.TableSettings;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.RawMessageBuilder;
import dev.sluice.message.internal.text.Text;
import dev.sluice.store.state.KeyRange;
import dev.sluice.store.state.Row;
import dev.sluice.store.state.RowKey;
import dev.sluice.table.decode.TableDecoder;
import dev.sluice.table.rows.TableRows;
import dev.sluice.upstream.InboundPage;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * Decides how a message changes a table: by its decoding, its key prefix, its compaction order and its value mapping.
 */
public final class RowResolver {
    private static final Logger LOG = Logger.getLogger(RowResolver.class);

    private final TableSettings settings;

    private final KeyRange keyRange;
    private final @Nullable ValueMapper mapper;
    private final @Nullable TableDecoder decoder;
    private final boolean emptyDeletes;
    private long mappingFailures;
    private long failuresInThisRun;

    public RowResolver(
            TableSettings settings, boolean emptyDeletes, long mappingFailures, @Nullable TableDecoder decoder) {
        this.decoder = decoder;
        this.settings = settings;
        this.mappingFailures = mappingFailures;
        this.keyRange = KeyRange.ALL.withPrefix(settings.keyPrefix().getBytes(UTF_8));
        this.mapper = settings.value().isEmpty() ? null : ValueMapper.of(settings.value());
        this.emptyDeletes = emptyDeletes;
    }

    public long mappingFailures() {
        return mappingFailures;
    }

    /** A rebuild meets the messages again that its topic still has. */
    public void forgetMappingFailures() {
        mappingFailures = 0;
    }

    /** Returns whether the table may keep a message with this key, which is not decoded yet. Needs no lock. */
    public boolean accepts(byte[] key) {
        return settings.decode().key() || keyRange.contains(key);
    }

    /** Returns the row as it is, or decoded. Returns null if the table does not keep its plain key. Needs no lock. */
    @Nullable
    public Row decode(Row row) {
        return decoder == null ? row : decoder.decode(row, null);
    }

    /**
     * Returns whether a message deletes its key. Needs no lock.
     *
     * @param valueLength -1 for a null value
     */
    public boolean deletes(int valueLength) {
        return deletes(valueLength, emptyDeletes);
    }

    public static boolean deletes(int valueLength, boolean emptyDeletes) {
        return valueLength < 0 || (valueLength == 0 && emptyDeletes);
    }

    /** Returns whether the row is stored, as opposed to only removing its key. Needs no lock. */
    public boolean takesRoom(Row row) {
        return !row.isTombstone() || settings.byEventTime();
    }

    /** Returns the unmapped row of a page's message, or null if the table does not keep it. Needs no lock. */
    @Nullable
    public Row rowOf(InboundPage page, int index) throws InterruptedException {
        Row shared = page.rows().get(index);
        if (shared == null || !accepts(shared.key())) {
            return null;
        }
        Row row = shared.forAnotherTable();
        return decoder == null ? row : decoder.decode(row, page.schemas().of(index));
    }

    /**
     * Returns the row or tombstone that an unmapped row puts into these rows, or null if it changes nothing.
     *
     * @param onDoubt runs if an imported message may be bringing back a key whose delete the table has forgotten
     */
    @Nullable
    public Row resolve(Row unmapped, TableRows rows, Runnable onDoubt) {
        Row previous =
                settings.byEventTime() || unmapped.isImported() ? rows.filling().get(new RowKey(unmapped.key())) : null;
        if (previous != null && isLate(unmapped, previous)) {
            return null;
        }
        if (unmapped.isImported()) {
            Row last = previous != null ? previous : rows.deletedKeys().tombstone(unmapped.key());
            if (last != null && unmapped.isImportOlderThan(last)) {
                return null;
            }
            // An imported delete may itself be older than a forgotten one. By event time, all deletes are kept as rows.
            boolean isUnknown = !settings.byEventTime() && (last == null || (last.isTombstone() && last.isImported()));
            if (isUnknown && !unmapped.isTombstone() && rows.deletedKeys().mayHaveForgottenLaterDelete(unmapped)) {
                onDoubt.run();
            }
        }
        if (decoder != null && unmapped.isWaiting()) {
            decoder.addWaiting(unmapped);
            return null;
        }
        Row row = mapper == null || unmapped.isTombstone() ? unmapped : map(unmapped, mapper);
        if (decoder != null && row != null) {
            decoder.onApplied(row);
        }
        return row;
    }

    private boolean isLate(Row arriving, Row previous) {
        return settings.byEventTime()
                && !previous.isLeftOver()
                && !previous.isExpired()
                && previous.message().getEventTime() > arriving.message().getEventTime();
    }

    private @Nullable Row map(Row unmapped, ValueMapper mapper) {
        StoredMessage message = unmapped.message();
        try {
            ByteBuffer value = mapper.valueOf(message);
            StoredMessage mapped = new RawMessageBuilder(message)
                    .encrypted(false)
                    .replaceValue(value)
                    .buildStored(message.getRunId(), message.getPosition(), message.getPublishTime());
            Row row = decoder == null
                    ? Row.of(mapped, value == null, unmapped.writtenAt())
                    : Row.ofDecoded(mapped, value == null, unmapped.original(), unmapped.writtenAt());
            return row.importedLike(unmapped);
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
