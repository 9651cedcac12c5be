package dev.sluice.table.catalog;

import dev.sluice.config.TableSettings;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.log.Commit;
import dev.sluice.store.state.RowStore;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * The stored record of a table. It stays when the table is removed from the configuration, until the table is dropped.
 *
 * @param identity the settings that determine the rows; a table with another identity does not share these rows
 * @param keys the settings as they were given
 * @param declared whether a program declared the table, which then needs no configuration
 * @param generation the generation that is served
 * @param nextGeneration the generation that a rebuild is filling, and that the checkpoint then belongs to, or 0
 * @param built whether the table has caught up once. For a local table, the log has been held ever since.
 * @param damaged whether a repair of the store has lost some of the rows
 * @param position for a local table, the position of the first message that the rows do not reflect
 * @param missedMessages for a local table, how many messages were trimmed before the table read them
 * @param staleReason why the table has missed changes for good, or empty
 */
public record TableMetadata(
        String name,
        String identity,
        Map<String, String> keys,
        boolean declared,
        int generation,
        int nextGeneration,
        boolean built,
        boolean damaged,
        long mappingFailures,
        long position,
        long missedMessages,
        MirrorProgress mirror,
        String staleReason,
        Rebuild rebuild) {

    private static final int DAMAGED = 1;

    /**
     * What a mirror must remember of its last rebuild.
     *
     * @param replacedCheckpoint while the rebuild runs, the checkpoint of the old rows
     * @param requested while the rebuild runs, whether a user has asked for it, so that it keeps no old rows
     * @param keysToReplace how many keys a new topic needs before the left-over rows are deleted, or 0 for never
     */
    @SuppressWarnings("ArrayRecordComponent") // Never compared by content, and never changed.
    public record Rebuild(byte[] replacedCheckpoint, boolean requested, long keysToReplace) {
        public static final Rebuild NONE = new Rebuild(new byte[0], false, 0);
    }

    /**
     * How far a mirror has read its upstream topic.
     *
     * @param upstreamType the type of the cluster that the checkpoint is for
     * @param liveAt when the mirror was last known to be up to date, in epoch milliseconds
     */
    @SuppressWarnings("ArrayRecordComponent") // Never compared by content, and never changed.
    public record MirrorProgress(String upstreamType, byte[] checkpoint, long undecryptable, long liveAt) {
        public static final MirrorProgress NONE = new MirrorProgress("", new byte[0], 0, 0);
    }

    static TableMetadata ofNewTable(TableSettings settings, boolean declared, int generation) {
        return new TableMetadata(
                settings.name(),
                settings.identity(),
                settings.given(),
                declared,
                generation,
                0,
                false,
                false,
                0,
                0,
                0,
                MirrorProgress.NONE,
                "",
                Rebuild.NONE);
    }

    TableMetadata withSettings(Map<String, String> newKeys, boolean isDeclared) {
        return copy(newKeys, isDeclared, damaged);
    }

    TableMetadata asDamaged() {
        return copy(keys, declared, true);
    }

    private TableMetadata copy(Map<String, String> newKeys, boolean isDeclared, boolean isDamaged) {
        return new TableMetadata(
                name,
                identity,
                newKeys,
                isDeclared,
                generation,
                nextGeneration,
                built,
                isDamaged,
                mappingFailures,
                position,
                missedMessages,
                mirror,
                staleReason,
                rebuild);
    }

    public void writeTo(RowStore rows, Commit commit) {
        ByteWriter out =
                new ByteWriter().text(name).text(identity).varint(generation).varint(position);
        out.list(keys.entrySet(), key -> out.text(key.getKey()).text(key.getValue()));
        out.varint(declared ? 1 : 0).varint(built ? 1 : 0).varint(damaged ? DAMAGED : 0);
        out.varint(missedMessages).varint(mappingFailures);
        out.text(mirror.upstreamType).sized(mirror.checkpoint);
        out.varint(mirror.undecryptable).varint(mirror.liveAt).varint(nextGeneration);
        out.text(staleReason)
                .sized(rebuild.replacedCheckpoint)
                .varint(rebuild.requested ? 1 : 0)
                .varint(rebuild.keysToReplace);
        rows.putTableMetadata(commit, name, identity, out.toArray());
    }

    public static TableMetadata decode(byte[] bytes) {
        ByteReader in = new ByteReader(bytes);
        String name = in.text();
        String identity = in.text();
        int generation = in.count();
        long position = in.varint();
        Map<String, String> keys = in.list(() -> Map.entry(in.text(), in.text())).stream()
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
        boolean declared = in.varint() != 0;
        boolean built = in.varint() != 0;
        boolean damaged = (in.varint() & DAMAGED) != 0;
        long missedMessages = in.varint();
        long mappingFailures = in.varint();
        MirrorProgress mirror = new MirrorProgress(in.text(), in.sized(), in.varint(), in.varint());
        int nextGeneration = in.count();
        // A record may end before either of these.
        String staleReason = in.hasMore() ? in.text() : "";
        Rebuild rebuild = in.hasMore() ? new Rebuild(in.sized(), in.varint() != 0, in.varint()) : Rebuild.NONE;
        return new TableMetadata(
                name,
                identity,
                keys,
                declared,
                generation,
                nextGeneration,
                built,
                damaged,
                mappingFailures,
                position,
                missedMessages,
                mirror,
                staleReason,
                rebuild);
    }
}
