package dev.sluice.store;

import static dev.sluice.store.Rig.TOPIC;
import static dev.sluice.store.Rig.message;
import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.rounds;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.Message;
import dev.sluice.message.StoredMessage;
import dev.sluice.testing.Harness;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One store with something in every kind of file, damaged in many ways. */
class DamageTest {
    private static final String CONFIGURATION =
            "sluice.store.max-size=4M\nsluice.cluster.a.servers=a:1\nsluice.table.latest.topic=t";
    private static final int FLUSHED = 600;
    private static final int SENT = FLUSHED + 40;
    private static final int DELAYED = 5;

    @TempDir
    static Path original;

    private static List<String> ids;

    @TempDir
    Path copies;

    private int copied;

    @BeforeAll
    static void fill() {
        try (Rig rig = new Rig(original, CONFIGURATION)) {
            IntStream.range(0, DELAYED).forEach(i -> rig.send(message("later").deliverAfter(Duration.ofHours(1))));
            send(rig, 0, FLUSHED / 2);
            rig.reopen(CONFIGURATION);
            send(rig, FLUSHED / 2, FLUSHED);
            rig.reopen(CONFIGURATION);
            send(rig, FLUSHED, SENT);
            ids = rig.stored().stream().map(StoredMessage::getId).toList();
        }
    }

    private static void send(Rig rig, int from, int to) {
        IntStream.range(from, to).forEach(i -> rig.send(message(value(i)).key("k" + i)));
    }

    /** Every twentieth is large enough for a blob file. */
    private static String value(int number) {
        byte[] noise = new byte[number % 20 == 0 ? 6_000 : 100];
        new Random(number).nextBytes(noise);
        return HexFormat.of().formatHex(noise);
    }

    @ParameterizedTest
    @ValueSource(strings = {".*sst", ".*blob", ".*\\.log", "MANIFEST.*", "CURRENT|IDENTITY|OPTIONS.*|FORMAT"})
    void aFlippedBitAltersNothingAndCostsNoMoreThanIsReported(String kind) throws IOException {
        int repairs = 0;
        for (int seed = 0; seed < rounds(kind.endsWith("sst") ? 16 : 6, 300); seed++) {
            Random random = new Random(Long.hashCode(seed * 0x9E3779B97F4A7C15L));
            Path folder = copy();
            List<Path> files = Harness.files(folder, kind);
            Path file = files.get(seed % files.size());
            long bit = random.nextLong(Files.size(file) * 8);
            Harness.flip(file, bit);
            try (Rig rig = openAndReadAll(folder)) {
                check(rig, "seed " + seed + ", bit " + bit + " of " + file.getFileName() + ": " + rig.store.damage());
                repairs += rig.store.damage().isEmpty() ? 0 : 1;
            }
            Disk.delete(folder);
        }
        assertThat(repairs).isPositive();
    }

    private static void check(Rig rig, String story) {
        List<StoredMessage> stored = rig.stored();
        for (StoredMessage message : stored) {
            assertThat(message.getText()).as(story).isEqualTo(value((int) message.getPosition()));
            assertThat(message.getId()).as(story).isEqualTo(ids.get((int) message.getPosition()));
        }
        String report = String.join(" ", rig.store.damage());
        LaneState lane = rig.lane("a");
        long missing = SENT - stored.size() + DELAYED - lane.count(Counter.DELAYED);
        assertThat(lane.pending()).as(story).isEqualTo(stored.size());
        assertThat(stored.size()).as(story).isGreaterThanOrEqualTo(SENT / 2);
        // The last write takes its own count with it.
        long uncounted = SENT - rig.store.end(Rig.TOPIC);
        assertThat(lane.count(Counter.LOST)).as(story).isEqualTo(missing - uncounted);
        if (uncounted > 0) {
            assertThat(report).as(story).containsIgnoringCase("the last ").contains("is kept in");
        }
        if (missing > uncounted) {
            assertThat(report).as(story).contains("lost", "is kept in");
        }
        for (StoredMessage message : report.contains("Rows of tables") ? List.<StoredMessage>of() : stored) {
            Message row = rig.tables.get("latest").get(("k" + message.getPosition()).getBytes(UTF_8));
            assertThat(row.getText()).as(story).isEqualTo(message.getText());
        }
        long position = rig.send(message("new")).firstPosition();
        assertThat(rig.stored().get(stored.size()))
                .as(story)
                .matches(fresh -> fresh.getPosition() == position && !ids.contains(fresh.getId()));
    }

    @Test
    void theWriteAheadLogCanBeCutAtAnyByte() throws IOException {
        long size = Files.size(Harness.files(original, ".*\\.log").get(0));
        Random random = new Random(1);
        int earlier = FLUSHED;
        for (long length : random.longs(rounds(12, 1_000), 0, size).sorted().toArray()) {
            Path folder = copy();
            Disk.truncate(Harness.files(folder, ".*\\.log").get(0), length);
            try (Rig rig = new Rig(folder, CONFIGURATION)) {
                List<String> values = rig.values();
                assertThat(values.size()).isBetween(earlier, SENT);
                assertThat(values)
                        .isEqualTo(IntStream.range(0, values.size())
                                .mapToObj(DamageTest::value)
                                .toList());
                assertThat(rig.store.damage()).isEmpty();
                earlier = values.size();
            }
            Disk.delete(folder);
        }
        assertThat(earlier).isGreaterThan(SENT - 10);
    }

    @Test
    void noFlipInARecordsHeaderPassesForAnUnfinishedWrite() throws IOException {
        Path log = Harness.files(copy(), ".*\\.log").get(0);
        List<Long> offsets = new ArrayList<>();
        assertThat(new RecordFile(log, (record, offset) -> offsets.add(offset)).state())
                .isEqualTo(RecordFile.State.SOUND);
        for (long offset : offsets.subList(offsets.size() - 3, offsets.size())) {
            for (long bit = offset * 8; bit < (offset + 7) * 8; bit++) {
                Harness.flip(log, bit);
                assertThat(new RecordFile(log, (record, at) -> {}).state().isDamage())
                        .as("bit %d", bit)
                        .isTrue();
                Harness.flip(log, bit);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"CURRENT", "MANIFEST.*", ".*blob"})
    void aMissingFileIsDamageToo(String kind) throws IOException {
        Path folder = copy();
        Files.delete(Harness.files(folder, kind).get(0));
        try (Rig rig = openAndReadAll(folder)) {
            assertThat(rig.store.damage()).isNotEmpty();
            assertThat(SENT - rig.stored().size())
                    .isBetween(kind.endsWith("blob") ? 1 : 0, kind.endsWith("blob") ? SENT / 20 : 0);
            assertThat(rig.lane("a").count(Counter.LOST))
                    .isEqualTo(SENT - rig.stored().size());
        }
    }

    @Test
    void theLogIsDeliveredEvenIfAllElseIsGone() throws IOException {
        Path folder = copy();
        for (Path file : Harness.files(folder, ".*(sst|\\.log)|CURRENT")) {
            if (!file.toString().endsWith("sst") || new SortedFile(file).family != Family.LOG) {
                Files.delete(file);
            }
        }
        try (Rig rig = new Rig(folder, CONFIGURATION)) {
            assertThat(rig.store.repairStamp()).isNotZero();
            assertThat(rig.lane("a").pending()).isEqualTo(FLUSHED);
            assertThat(rig.stored()).extracting(StoredMessage::getId).isEqualTo(ids.subList(0, FLUSHED));
        }
    }

    @Test
    void noTableInheritsRowsWhoseDefinitionWasLost() throws IOException {
        Path folder = copy();
        for (Path file : Harness.files(folder, ".*(sst|\\.log)|CURRENT")) {
            if (!file.toString().endsWith("sst") || new SortedFile(file).family != Family.ROWS) {
                Files.delete(file);
            }
        }
        try (Rig rig = new Rig(folder, "sluice.table.other.topic=elsewhere")) {
            assertThat(rig.tables.get("other").get("k1".getBytes(UTF_8))).isNull();
        }
    }

    @Test
    void aRepairBringsBackNothingThatWasDeliveredCancelledOrDropped() throws IOException {
        Path folder = copy();
        try (Rig rig = new Rig(folder, CONFIGURATION)) {
            rig.deliver("a");
            rig.tidy();
            DelayId id = rig.send(message("cancelled").deliverAfter(Duration.ofHours(1)))
                    .delayIds()
                    .iterator()
                    .next();
            rig.reopen("sluice.cluster.a.servers=a:1");
            rig.intake.cancel(id).join();
            rig.tables.drop("latest");
            eventually(
                    () -> assertThat(rig.store.rows().scan(1, new byte[0], null).next())
                            .isNull());
        }
        Files.delete(folder.resolve("db/CURRENT"));
        try (Rig rig = new Rig(folder, "sluice.cluster.a.servers=a:1")) {
            rig.tidy();
            assertThat(rig.stored()).isEmpty();
            assertThat(rig.lane("a").pending()).isZero();
            assertThat(rig.store.topic(TOPIC).delayed()).isEqualTo(DELAYED);
            assertThat(rig.store.rows().scan(1, new byte[0], null).next()).isNull();
        }
    }

    /** Reads until nothing more is found damaged, since each such read sets off a repair. */
    private static Rig openAndReadAll(Path folder) {
        Rig rig = new Rig(folder, CONFIGURATION);
        eventually(() -> {
            try {
                rig.stored();
                rig.store
                        .schedule()
                        .walk(new Schedule.Heads(), rig.store.clocks().now(), entry -> true);
                IntStream.range(0, SENT).forEach(i -> rig.tables.get("latest").get(("k" + i).getBytes(UTF_8)));
                rig.store.update(commit -> {}).join();
                assertThat(rig.store.failure()).isNull();
            } catch (StoreException e) {
                throw new AssertionError(e);
            }
        });
        return rig;
    }

    private Path copy() throws IOException {
        Path folder = copies.resolve("copy-" + copied++);
        Harness.copy(original, folder);
        return folder;
    }
}
