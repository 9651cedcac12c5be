package dev.sluice.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.jboss.logging.Logger;

/**
 * The folder {@code damaged/}: for each incident a numbered folder with the damaged files and a report. The reports
 * are files of their own, so that they outlive the database, and stand until a person deletes them.
 */
final class Damage {
    private static final Logger LOG = Logger.getLogger(Damage.class);
    private static final String REPORT = "report.txt";
    private static final int MAX_SENTENCES = 100;

    private final Path home;

    Damage(Folder folder) {
        home = folder.damaged();
    }

    /** Keeps a file for the next report. The original may be deleted, but not changed. */
    void keep(Path file) throws IOException {
        Path kept = openIncident().resolve(file.getFileName());
        if (!Files.exists(kept)) {
            try {
                Files.createLink(kept, file);
            } catch (IOException | UnsupportedOperationException noHardLinks) {
                keepCopy(file, 0);
            }
            Disk.sync(openIncident());
        }
    }

    void keepCopy(Path file, long from) throws IOException {
        Path kept = openIncident().resolve(file.getFileName());
        Disk.sync(Files.write(kept, Disk.read(file, from, Integer.MAX_VALUE).array()));
    }

    /** Ends the incident. */
    void report(String cause, List<String> consequences) throws IOException {
        Path incident = openIncident();
        String files = Disk.list(incident, "").stream()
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
        Disk.sync(Files.write(incident.resolve(REPORT), sentences));
        Disk.sync(incident);
        Disk.sync(home);
    }

    /** The latest sentences of all reports. */
    List<String> sentences() {
        List<String> all = new ArrayList<>();
        for (Path incident : Disk.list(home, "")) {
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

    /** Deletes the oldest kept files, and no report, until the rest fit. */
    void shrinkTo(long bytes) {
        for (Path incident : Disk.list(home, "")) {
            for (Path file : Disk.list(incident, "")) {
                if (!file.endsWith(REPORT)
                        && Disk.size(home) > bytes
                        && file.toFile().delete()) {
                    LOG.warnf("The damaged file %s was deleted, since space is short", file);
                }
            }
        }
    }

    private Path openIncident() throws IOException {
        for (int number = 1; ; number++) {
            Path incident = home.resolve("%04d".formatted(number));
            if (!Files.exists(incident.resolve(REPORT))) {
                return Disk.createPrivate(incident);
            }
        }
    }
}
