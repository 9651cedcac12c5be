package dev.sluice.store.repair;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.internal.text.Text;
import dev.sluice.store.disk.DiskFiles;
import dev.sluice.store.disk.StoreDirectory;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.jboss.logging.Logger;

/**
 * The directory {@code damaged/}, which has a numbered subdirectory for each incident, with the damaged files and a
 * report. The reports are plain files, so that they survive the loss of the database. They stay until a person deletes
 * them.
 */
public final class DamageReports {
    private static final Logger LOG = Logger.getLogger(DamageReports.class);
    private static final String REPORT = "report.txt";
    private static final int MAX_SENTENCES = 100;
    private static final int COPY_BYTES = 64 << 10;

    private final Path root;

    public DamageReports(StoreDirectory directory) {
        root = directory.damaged();
    }

    /**
     * Preserves a file for the next report, as a hard link if possible. The original may then be deleted, but not
     * changed.
     */
    void preserve(Path file) throws IOException {
        Path copy = openIncident().resolve(file.getFileName());
        if (!Files.exists(copy)) {
            try {
                Files.createLink(copy, file);
            } catch (IOException | UnsupportedOperationException noHardLinks) {
                preserveCopy(file, 0);
            }
            DiskFiles.sync(openIncident());
        }
    }

    void preserveCopy(Path file, long from) throws IOException {
        Path copy = openIncident().resolve(file.getFileName());
        try (OutputStream out = Files.newOutputStream(copy)) {
            for (long at = from; at < Files.size(file); at += COPY_BYTES) {
                out.write(DiskFiles.read(file, at, COPY_BYTES).array());
            }
        }
        DiskFiles.sync(copy);
    }

    /** Writes and logs the report, which closes the current incident. */
    void report(String cause, List<String> consequences) throws IOException {
        Path incident = openIncident();
        String files = DiskFiles.list(incident, "").stream()
                .map(file -> file.getFileName().toString())
                .collect(Collectors.joining(", "));
        List<String> sentences = new ArrayList<>(consequences);
        sentences.add(
                0,
                "The store was found damaged, and repaired, at " + Instant.now().truncatedTo(ChronoUnit.SECONDS) + ": "
                        + Text.printable(cause) + ". "
                        + (files.isEmpty() ? "This report is" : "With this report, " + files + " is kept") + " in "
                        + incident + ".");
        sentences.forEach(LOG::error);
        DiskFiles.sync(Files.write(incident.resolve(REPORT), sentences));
        DiskFiles.sync(incident);
        DiskFiles.sync(root);
    }

    /** Returns the most recent sentences of all reports. */
    public List<String> readReports() {
        List<String> all = new ArrayList<>();
        for (Path incident : DiskFiles.list(root, "")) {
            try {
                new String(Files.readAllBytes(incident.resolve(REPORT)), UTF_8)
                        .lines()
                        .forEach(all::add);
            } catch (IOException e) {
                all.add("Damaged files are kept in " + incident + ".");
            }
        }
        return all.subList(Math.max(0, all.size() - MAX_SENTENCES), all.size());
    }

    /** Deletes the oldest preserved files until the rest fit into this size. Reports are never deleted. */
    public void shrinkTo(long bytes) {
        for (Path incident : DiskFiles.list(root, "")) {
            for (Path file : DiskFiles.list(incident, "")) {
                if (!file.endsWith(REPORT)
                        && DiskFiles.size(root) > bytes
                        && file.toFile().delete()) {
                    LOG.warnf("The damaged file %s was deleted, since space is short", file);
                }
            }
        }
    }

    private Path openIncident() throws IOException {
        for (int number = 1; ; number++) {
            Path incident = root.resolve("%04d".formatted(number));
            if (!Files.exists(incident.resolve(REPORT))) {
                return DiskFiles.createPrivate(incident);
            }
        }
    }
}
