package dev.sluice.reload;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.config.ConfigFile;
import dev.sluice.config.LiveSettings;
import dev.sluice.config.Settings;
import dev.sluice.store.disk.StoreException;
import dev.sluice.testing.Harness;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReloaderTest {
    @TempDir
    Path folder;

    private Path file;
    private LiveSettings settings;
    private Reloader reloader;
    private volatile Consumer<Settings> prepare = next -> {};
    private final List<String> renewed = new CopyOnWriteArrayList<>();

    private void start(String text) throws IOException {
        file = Files.writeString(folder.resolve("application.properties"), text);
        ConfigFile config = ConfigFile.find(file);
        settings = new LiveSettings(Settings.read(config));
        reloader = new Reloader(
                ConfigSnapshot.of(config),
                settings,
                new Reloader.Hooks(next -> {}, next -> prepare.accept(next), renewed::add));
        reloader.start();
    }

    @AfterEach
    void stop() {
        reloader.close();
    }

    private void assertRefused(String reason) {
        Settings before = settings.get();
        assertThatThrownBy(() -> reloader.reload().join()).hasMessageContaining(reason);
        assertThat(settings.get()).isSameAs(before);
    }

    @Test
    void aFileThatIsBadEmptyMissingOrAPipeChangesNothing() throws IOException {
        start("sluice.topic.t.ttl=1s");

        Files.writeString(file, "sluice.topic.t.ttl=2s\nsluice.max-memory=lots");
        assertRefused("sluice.max-memory");
        Files.writeString(file, "");
        assertRefused("is empty");
        Files.delete(file);
        assertRefused("no such file");
        Harness.run("mkfifo", file);
        assertRefused("is a pipe");
    }

    @Test
    void anOpenPortKeepsItsTokenUntilARestartClosesIt() throws IOException {
        start("quarkus.http.host=0.0.0.0\nsluice.token=t");

        Files.writeString(file, "quarkus.http.host=127.0.0.1");
        assertRefused("only a restart");
    }

    @Test
    void aFileThatIsBeingWrittenIsReadOnceItIsComplete() throws IOException {
        start("sluice.store.max-size=5M");
        Files.writeString(file, "sluice.store.max-size=2000000");

        CompletableFuture<ReloadReport> report = reloader.reload();
        Files.writeString(file, "0", StandardOpenOption.APPEND);

        assertThat(report.join().changed()).containsExactly("sluice.store.max-size");
        assertThat(settings.get().maxStoreBytes()).isEqualTo(20_000_000);
    }

    @Test
    void aReloadThatCannotBePreparedChangesNothingAndCanBeRepeated() throws IOException {
        start("sluice.topic.t.ttl=1s");
        Files.writeString(file, "sluice.topic.t.ttl=2s");

        prepare = next -> {
            throw new StoreException("the disk has failed");
        };
        assertRefused("the disk has failed");
        prepare = next -> {};
        assertThat(reloader.reload().join().changed()).containsExactly("sluice.topic.t.ttl");
    }

    @Test
    void aPartThatFailsToFollowHoldsUpNoOther() throws IOException {
        start("sluice.topic.t.ttl=1s");
        List<Settings> followed = new CopyOnWriteArrayList<>();
        settings.onChange(next -> {
            throw new StoreException("the store is being repaired");
        });
        settings.onChange(followed::add);

        assertThatThrownBy(() -> reloader.reload().join()).hasCauseInstanceOf(ReloadIncompleteException.class);
        assertThat(followed).containsExactly(settings.get());
    }

    @Test
    void aRenewedTokenFileIsPickedUpWithoutTheEditsOfTheConfiguration() throws IOException {
        Path tokens = Files.writeString(folder.resolve("tokens"), "old");
        start("sluice.token-file=" + tokens);

        Files.writeString(file, "sluice.topic.t.ttl=1s\nsluice.token-file=" + tokens);
        Files.writeString(tokens, "renewed");

        Harness.eventually(() -> assertThat(renewed).containsExactly("sluice.token-file"));
        assertThat(settings.get().access().tokens()).containsExactly("renewed");
        assertThat(settings.get().topics()).isEmpty();
    }
}
