package dev.sluice.store;

import static dev.sluice.store.StoreFixture.message;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.message.Message;
import dev.sluice.store.backup.BackupArchive;
import dev.sluice.store.backup.BackupFolder;
import dev.sluice.store.disk.StoreDirectory;
import dev.sluice.testing.Harness;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BackupTest {
    private static final String CONFIGURATION = "sluice.cluster.a.servers=a:1\nsluice.store.max-size=8M";

    @TempDir
    Path parent;

    private Path target;
    private StoreFixture fixture;

    @BeforeEach
    void open() {
        target = parent.resolve("backup");
        fixture = new StoreFixture(parent.resolve("store"), CONFIGURATION);
    }

    @AfterEach
    void close() {
        fixture.close();
    }

    @Test
    void aBackupOfAFullStoreHasWhatWasStoredAtItsStartAndCountsAgainstTheQuota() throws IOException {
        fill();
        List<String> values = fixture.values();
        long fullBytes = fixture.store.quota().dataBytes();
        try (BackupArchive archive = fixture.store.backups().start().orElseThrow()) {
            assertThat(fixture.store.backups().start()).isEmpty();
            fixture.store.quota().measure();
            assertThat(fixture.store.quota().dataBytes()).isLessThan(fullBytes * 5 / 4);

            fixture.deliver("a");
            fixture.saveTablesAndTrim();
            fixture.store.cleaner().runRound();
            fixture.awaitDatabaseBelow(fullBytes / 4);
            assertThat(fixture.store.quota().dataBytes()).isGreaterThan(fullBytes * 3 / 4);
            unpack(readAll(archive));
        }
        assertThat(parent.resolve("store/backup-in-progress")).doesNotExist();
        assertThat(fixture.store.quota().dataBytes()).isLessThan(fullBytes / 4);
        try (StoreFixture restored = new StoreFixture(target, CONFIGURATION)) {
            assertThat(restored.values().equals(values)).isTrue();
            assertThat(restored.lane("a").pending()).isEqualTo(values.size());
            assertThat(restored.store.damageReports()).isEmpty();
        }
    }

    @Test
    void aBackupGivesWayWhenTheStoreNeedsItsSpaceToDrain() {
        fill();
        try (BackupArchive archive = fixture.store.backups().start().orElseThrow()) {
            fixture.deliver("a");
            fixture.saveTablesAndTrim();
            fixture.store.cleaner().runRound();
            fixture.awaitDatabaseBelow(1 << 20);
            fixture.store.quota().resize(2 << 20);
            assertThatThrownBy(() -> readAll(archive)).hasMessageContaining("the store needs the space");
        }
        assertThat(fixture.store.quota().freeBytes()).isPositive();
    }

    private void fill() {
        Random random = new Random(1);
        byte[] noise = new byte[50_000];
        while (fixture.store.quota().freeBytes() > 2L * noise.length) {
            random.nextBytes(noise);
            fixture.send(Message.builder().value(noise));
        }
    }

    @Test
    void aBackupThatIsCutShortIsNeverTakenForAStoreAndCanBeTakenAgain() throws IOException {
        fixture.send(message("v"));
        byte[] whole = archive();
        int formatEntry = new String(whole, StandardCharsets.ISO_8859_1).indexOf("FORMAT");
        for (int length : new Random(2).ints(20, 0, formatEntry + 10).toArray()) {
            assertThatThrownBy(() -> unpack(Arrays.copyOf(whole, length))).isInstanceOf(IOException.class);
            assertThatThrownBy(() -> OfflineStore.open(target)).hasMessageContaining("a backup that was not finished");
        }
        unpack(whole);
        assertThat(StoreFixture.export(target)).hasSize(1);
    }

    @Test
    void aBackupOverwritesNothingAndIsNotPutIntoAStore() throws IOException {
        byte[] archive = archive();
        unpack(archive);
        Map<Path, String> before = Harness.contents(target);
        assertThatThrownBy(() -> unpack(archive)).hasMessageContaining("is not an empty folder");
        assertThat(Harness.contents(target)).isEqualTo(before);

        target = Files.createSymbolicLink(parent.resolve("link"), parent.resolve("store/db"))
                .resolve("new/copy");
        assertThatThrownBy(() -> unpack(archive)).hasMessageContaining("is inside the store");
    }

    @Test
    void aCopyOfAStoppedStoreKeepsItsFormat() throws IOException {
        Path sample = parent.resolve("sample");
        Harness.copy(Path.of("src/test/resources/format-1"), sample);
        try (StoreDirectory store = StoreDirectory.openReadOnly(sample);
                BackupFolder backup = BackupFolder.create(target)) {
            backup.copy(store);
        }
        assertThat(target.resolve("FORMAT")).hasSameBinaryContentAs(sample.resolve("FORMAT"));
        assertThat(StoreFixture.export(target)).isNotEmpty().isEqualTo(StoreFixture.export(sample));
    }

    private byte[] archive() {
        try (BackupArchive archive = fixture.store.backups().start().orElseThrow()) {
            return readAll(archive);
        }
    }

    private static byte[] readAll(BackupArchive archive) {
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        Stream.generate(() -> archive.next(64 << 10))
                .takeWhile(Objects::nonNull)
                .forEach(all::writeBytes);
        return all.toByteArray();
    }

    private void unpack(byte[] archive) throws IOException {
        try (BackupFolder backup = BackupFolder.create(target)) {
            backup.unpack(new ByteArrayInputStream(archive));
        }
    }
}
