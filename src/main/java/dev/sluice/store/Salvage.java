package dev.sluice.store;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.Iterator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Set;

/**
 * Builds a new database from all that passes its checksum in the files of a damaged one. It needs no manifest.
 *
 * <p>A batch never changes, so the log is simply every batch in any file; what comes back from the trimmed is trimmed
 * again. That lets each of its files go as soon as it is copied, so a repair needs little room. The other families
 * are merged by sequence. Every step can be repeated, so a repair that is cut off is finished at the next start.
 */
final class Salvage {
    private static final long COMMIT_BYTES = 1 << 20;

    private record Source(Edit head, Iterator<Edit> rest) {}

    private final Folder folder;
    private final Database target;
    private final String cause;
    private final Damage damage;
    private final List<Edit> pending = new ArrayList<>();
    private final Set<Family> incomplete = EnumSet.noneOf(Family.class);
    private long pendingBytes;

    private Salvage(Folder folder, Database target, String cause) {
        this.folder = folder;
        this.target = target;
        this.cause = cause;
        this.damage = new Damage(folder);
    }

    /** {@code known} are the topics as a running agent has them, which is better than anything on disk. */
    static void run(Folder folder, long quotaBytes, String cause, Collection<TopicState> known) throws IOException {
        if (!Files.exists(folder.salvage())) {
            Disk.move(folder.database(), folder.salvage());
        }
        Disk.createPrivate(folder.database());
        Disk.sync(folder.path());
        try (Database target = new Database(folder.database(), quotaBytes)) {
            target.open(Tuning.Mode.FORGIVING);
            new Salvage(folder, target, cause).copyAll(known);
        }
        folder.discard(folder.salvage());
    }

    private void copyAll(Collection<TopicState> known) throws IOException {
        for (Path blobs : Disk.list(folder.salvage(), ".blob")) {
            retire(
                    blobs,
                    !BlobFile.read(blobs, (key, value) -> put(new Edit(Family.LOG, Edit.Kind.PUT, key, value, 0))));
        }
        List<SortedFile> others = new ArrayList<>();
        for (Path path : Disk.list(folder.salvage(), ".sst")) {
            SortedFile file = new SortedFile(path);
            if (file.family == Family.LOG) {
                file.edits().forEach(this::put);
                retire(path, file.isDamaged());
            } else {
                others.add(file);
            }
        }
        merge(others, readWriteAheadLogs());
        for (SortedFile file : others) {
            keepIf(file.isDamaged(), file.path);
            if (file.isIncomplete()) {
                incomplete.addAll(file.family == null ? EnumSet.allOf(Family.class) : EnumSet.of(file.family));
            }
        }
        for (Path file : Disk.list(folder.salvage(), "")) {
            keepIf(false, file);
        }
        damage.report(cause, consequences(Recount.run(target, known)));
    }

    private List<Edit> readWriteAheadLogs() throws IOException {
        List<Edit> edits = new ArrayList<>();
        for (Path log : Disk.list(folder.salvage(), ".log")) {
            if (new RecordFile(log, (record, offset) -> edits.addAll(Edit.allOf(record))).state()
                    != RecordFile.State.SOUND) {
                damage.keep(log);
                incomplete.addAll(EnumSet.allOf(Family.class));
            }
        }
        edits.sort(Edit.BY_KEY_NEWEST_FIRST);
        return edits;
    }

    private void merge(List<SortedFile> files, List<Edit> recent) {
        List<Edit> ranges = new ArrayList<>(recent);
        ranges.removeIf(edit -> edit.kind() != Edit.Kind.DELETE_RANGE);
        recent.removeIf(edit -> edit.kind() == Edit.Kind.DELETE_RANGE);
        PriorityQueue<Source> sources =
                new PriorityQueue<>(Comparator.comparing(Source::head, Edit.BY_KEY_NEWEST_FIRST));
        advance(sources, recent.iterator());
        for (SortedFile file : files) {
            ranges.addAll(file.deletedRanges);
            advance(sources, file.edits().iterator());
        }
        for (Edit previous = null; !sources.isEmpty(); ) {
            Source source = sources.remove();
            Edit edit = source.head;
            if ((previous == null || !previous.hasKeyOf(edit))
                    && ranges.stream().noneMatch(range -> range.covers(edit))) {
                put(edit);
            }
            previous = edit;
            advance(sources, source.rest);
        }
        sync();
    }

    private static void advance(PriorityQueue<Source> sources, Iterator<Edit> edits) {
        if (edits.hasNext()) {
            sources.add(new Source(edits.next(), edits));
        }
    }

    private List<String> consequences(List<String> losses) {
        List<String> all = new ArrayList<>(losses);
        if (incomplete.contains(Family.DEFAULT)) {
            all.add("Records of progress were unreadable too, so these counts may be off: the last messages accepted"
                    + " may be missing uncounted, and delivered messages or retried requests may come again.");
        }
        if (incomplete.contains(Family.SCHEDULE)) {
            all.add("A delayed message that was released or cancelled may be waiting again.");
        }
        if (incomplete.contains(Family.ROWS) || incomplete.contains(Family.DEFAULT)) {
            all.add("Rows of tables may be missing or out of date.");
            put(new Edit(Family.DEFAULT, Edit.Kind.PUT, Keys.ROWS_LOST, new byte[0], 0));
            sync();
        }
        return all.isEmpty() ? List.of("No undelivered message was lost.") : all;
    }

    private void retire(Path file, boolean damaged) throws IOException {
        sync();
        keepIf(damaged, file);
        Files.delete(file);
    }

    /** A file that RocksDB has complained of is kept even if all its content could be read. */
    private void keepIf(boolean damaged, Path file) throws IOException {
        if (damaged || cause.contains(file.getFileName().toString())) {
            damage.keep(file);
        }
    }

    private void put(Edit edit) {
        if (edit.kind() == Edit.Kind.PUT) {
            pending.add(edit);
            pendingBytes += edit.key().length + edit.value().length;
        }
        if (pendingBytes >= COMMIT_BYTES) {
            sync();
        }
    }

    private void sync() {
        try (Database.Writes writes = target.new Writes()) {
            pending.forEach(edit -> writes.put(edit.family(), edit.key(), edit.value()));
            writes.sync();
        }
        pending.clear();
        pendingBytes = 0;
    }
}
