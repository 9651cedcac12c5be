package dev.sluice.store.repair;

import static dev.sluice.store.StoreFixture.TOPIC;
import static dev.sluice.store.StoreFixture.message;
import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.rounds;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.Message;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.Json;
import dev.sluice.store.StoreFixture;
import dev.sluice.store.disk.DiskFiles;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.log.DelayId;
import dev.sluice.store.log.LaneCounter;
import dev.sluice.store.log.LaneState;
import dev.sluice.store.log.ScheduleHeads;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.state.KeyRange;
import dev.sluice.testing.Harness;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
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
        try (StoreFixture fixture = new StoreFixture(original, CONFIGURATION)) {
            IntStream.range(0, DELAYED)
                    .forEach(i -> fixture.send(message("later").deliverAfter(Duration.ofHours(1))));
            send(fixture, 0, FLUSHED / 2);
            fixture.reopen(CONFIGURATION);
            send(fixture, FLUSHED / 2, FLUSHED);
            fixture.reopen(CONFIGURATION);
            send(fixture, FLUSHED, SENT);
            ids = fixture.stored().stream().map(StoredMessage::getId).toList();
        }
    }

    private static void send(StoreFixture fixture, int from, int to) {
        IntStream.range(from, to).forEach(i -> fixture.send(message(value(i)).key("k" + i)));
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
            Harness.flipBit(file, bit);
            List<String> exported = exportedIds(folder);
            try (StoreFixture fixture = openAndReadAll(folder)) {
                assertThat(exported).as("the export, seed %d", seed).isEqualTo(storedIds(fixture));
                check(
                        fixture,
                        "seed " + seed + ", bit " + bit + " of " + file.getFileName() + ": "
                                + fixture.store.damageReports());
                repairs += fixture.store.damageReports().isEmpty() ? 0 : 1;
            }
            DiskFiles.delete(folder);
        }
        assertThat(repairs).isPositive();
    }

    private static void check(StoreFixture fixture, String description) {
        List<StoredMessage> stored = fixture.stored();
        for (StoredMessage message : stored) {
            assertThat(message.getText()).as(description).isEqualTo(value((int) message.getPosition()));
            assertThat(message.getId()).as(description).isEqualTo(ids.get((int) message.getPosition()));
        }
        String report = String.join(" ", fixture.store.damageReports());
        LaneState lane = fixture.lane("a");
        long missing = SENT - stored.size() + DELAYED - lane.count(LaneCounter.DELAYED);
        assertThat(lane.pending()).as(description).isEqualTo(stored.size());
        assertThat(stored.size()).as(description).isGreaterThanOrEqualTo(SENT / 2);
        // If the last write is lost, so is the record that counted its messages.
        long uncounted = SENT - fixture.store.end(StoreFixture.TOPIC);
        assertThat(lane.count(LaneCounter.LOST)).as(description).isEqualTo(missing - uncounted);
        if (uncounted > 0) {
            assertThat(report).as(description).containsIgnoringCase("the last ").contains("is kept in");
        }
        if (missing > uncounted) {
            assertThat(report).as(description).contains("lost", "is kept in");
        }
        for (StoredMessage message : report.contains("Rows of tables") ? List.<StoredMessage>of() : stored) {
            Message row = fixture.table("latest").get(("k" + message.getPosition()).getBytes(UTF_8));
            assertThat(row.getText()).as(description).isEqualTo(message.getText());
        }
        long position = fixture.send(message("new")).firstPosition();
        assertThat(fixture.stored().get(stored.size()))
                .as(description)
                .matches(fresh -> fresh.getPosition() == position && !ids.contains(fresh.getId()));
    }

    @Test
    void theWriteAheadLogCanBeCutAtAnyByte() throws IOException {
        long size = Files.size(Harness.files(original, ".*\\.log").get(0));
        Random random = new Random(1);
        int earlier = FLUSHED;
        for (long length : random.longs(rounds(12, 1_000), 0, size).sorted().toArray()) {
            Path folder = copy();
            DiskFiles.truncate(Harness.files(folder, ".*\\.log").get(0), length);
            try (StoreFixture fixture = new StoreFixture(folder, CONFIGURATION)) {
                List<String> values = fixture.values();
                assertThat(values.size()).isBetween(earlier, SENT);
                assertThat(values)
                        .isEqualTo(IntStream.range(0, values.size())
                                .mapToObj(DamageTest::value)
                                .toList());
                assertThat(fixture.store.damageReports()).isEmpty();
                earlier = values.size();
            }
            DiskFiles.delete(folder);
        }
        assertThat(earlier).isGreaterThan(SENT - 10);
    }

    @Test
    void noFlipInARecordsHeaderPassesForAnUnfinishedWrite() throws IOException {
        Path log = Harness.files(copy(), ".*\\.log").get(0);
        List<Long> offsets = new ArrayList<>();
        assertThat(new WalReader(log, 0, (record, offset) -> offsets.add(offset)).state())
                .isEqualTo(WalReader.State.INTACT);
        for (long offset : offsets.subList(offsets.size() - 3, offsets.size())) {
            for (long bit = offset * 8; bit < (offset + 7) * 8; bit++) {
                Harness.flipBit(log, bit);
                assertThat(WalReader.check(log).state().isDamage())
                        .as("bit %d", bit)
                        .isTrue();
                Harness.flipBit(log, bit);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"CURRENT", "MANIFEST.*", ".*blob"})
    void aMissingFileIsDamageToo(String kind) throws IOException {
        Path folder = copy();
        Files.delete(Harness.files(folder, kind).get(0));
        List<String> exported = exportedIds(folder);
        try (StoreFixture fixture = openAndReadAll(folder)) {
            assertThat(exported).isEqualTo(storedIds(fixture));
            assertThat(fixture.store.damageReports()).isNotEmpty();
            assertThat(SENT - fixture.stored().size())
                    .isBetween(kind.endsWith("blob") ? 1 : 0, kind.endsWith("blob") ? SENT / 20 : 0);
            assertThat(fixture.lane("a").count(LaneCounter.LOST))
                    .isEqualTo(SENT - fixture.stored().size());
        }
    }

    @Test
    void theLogIsDeliveredEvenIfAllElseIsGone() throws IOException {
        Path folder = copy();
        for (Path file : Harness.files(folder, ".*(sst|\\.log)|CURRENT")) {
            if (!file.toString().endsWith("sst") || new SstReader(file).family != ColumnFamily.LOG) {
                Files.delete(file);
            }
        }
        try (StoreFixture fixture = new StoreFixture(folder, CONFIGURATION)) {
            assertThat(fixture.store.repairStamp()).isNotZero();
            assertThat(fixture.lane("a").pending()).isEqualTo(FLUSHED);
            assertThat(fixture.stored()).extracting(StoredMessage::getId).isEqualTo(ids.subList(0, FLUSHED));
        }
    }

    @Test
    void noTableInheritsRowsWhoseMetadataWasLost() throws IOException {
        Path folder = copy();
        for (Path file : Harness.files(folder, ".*(sst|\\.log)|CURRENT")) {
            if (!file.toString().endsWith("sst") || new SstReader(file).family != ColumnFamily.ROWS) {
                Files.delete(file);
            }
        }
        try (StoreFixture fixture = new StoreFixture(folder, "sluice.table.other.topic=elsewhere")) {
            assertThat(fixture.table("other").get("k1".getBytes(UTF_8))).isNull();
        }
    }

    @Test
    void aRepairBringsBackNothingThatWasDeliveredCancelledOrDropped() throws IOException {
        Path folder = copy();
        try (StoreFixture fixture = new StoreFixture(folder, CONFIGURATION)) {
            fixture.deliver("a");
            fixture.saveTablesAndTrim();
            DelayId id = fixture.send(message("cancelled").deliverAfter(Duration.ofHours(1)))
                    .delayIds()
                    .iterator()
                    .next();
            fixture.reopen("sluice.cluster.a.servers=a:1");
            fixture.intake.cancel(id, topic -> {}).join();
            fixture.tables.drop("latest");
            eventually(() -> assertThat(
                            fixture.store.rows().scan(1, KeyRange.ALL, null).next())
                    .isNull());
        }
        Files.delete(folder.resolve("db/CURRENT"));
        try (StoreFixture fixture = new StoreFixture(folder, "sluice.cluster.a.servers=a:1")) {
            fixture.saveTablesAndTrim();
            assertThat(fixture.stored()).isEmpty();
            assertThat(fixture.lane("a").pending()).isZero();
            assertThat(fixture.store.topic(TOPIC).delayed()).isEqualTo(DELAYED);
            assertThat(fixture.store.rows().scan(1, KeyRange.ALL, null).next()).isNull();
        }
    }

    @Test
    void anExportReadsAStoreWhoseRepairWasCutOff() throws IOException {
        Path folder = copy();
        Files.move(folder.resolve("db"), folder.resolve("salvage"));
        Path blob = Harness.files(folder, ".*blob").get(0);
        Files.move(blob, Files.createDirectory(folder.resolve("db")).resolve(blob.getFileName()));
        assertThat(exportedIds(folder)).isEqualTo(ids);
    }

    /** Returns the ids of the pending messages in an export, which must not change the store. */
    private static List<String> exportedIds(Path folder) throws IOException {
        Map<Path, String> before = Harness.contents(folder);
        List<String> exported = new ArrayList<>();
        for (String line : StoreFixture.export(folder)) {
            Json message = Json.parse(line.getBytes(UTF_8));
            if (message.text("state").equals("stored")
                    && message.list("pending").equals(List.of("a"))) {
                exported.add(message.text("id"));
            }
        }
        assertThat(Harness.contents(folder)).isEqualTo(before);
        return exported;
    }

    private static List<String> storedIds(StoreFixture fixture) {
        return fixture.stored().stream().map(StoredMessage::getId).toList();
    }

    /** Reads until nothing more is found damaged, since each such read sets off a repair. */
    private static StoreFixture openAndReadAll(Path folder) {
        StoreFixture fixture = new StoreFixture(folder, CONFIGURATION);
        eventually(() -> {
            try {
                fixture.stored();
                fixture.store
                        .schedule()
                        .walk(new ScheduleHeads(), fixture.store.clock().now(), entry -> true);
                IntStream.range(0, SENT).forEach(i -> fixture.table("latest").get(("k" + i).getBytes(UTF_8)));
                fixture.store.update(commit -> {}).join();
                assertThat(fixture.store.failure()).isNull();
            } catch (StoreException e) {
                throw new AssertionError(e);
            }
        });
        return fixture;
    }

    private Path copy() throws IOException {
        Path folder = copies.resolve("copy-" + copied++);
        Harness.copy(original, folder);
        return folder;
    }
}
