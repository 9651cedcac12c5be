package dev.sluice.table;

import static dev.sluice.store.StoreFixture.message;
import static dev.sluice.store.StoreFixture.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.store.StoreFixture;
import dev.sluice.store.state.KeyRange;
import dev.sluice.testing.Ports;
import dev.sluice.upstream.ClusterContexts;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TableReloadTest {
    private static final String LOCAL = "sluice.topic.t.clusters=none\nsluice.topic.t.local-retention=0\n";
    private static final String TABLE = "sluice.table.a.topic=t\n";
    private static final String CLUSTER = "sluice.cluster.c.servers=127.0.0.1:" + Ports.take(1) + "\n";

    @TempDir
    Path folder;

    private StoreFixture start(String configuration) {
        StoreFixture fixture = new StoreFixture(folder, configuration);
        fixture.tables.start(new ClusterContexts(fixture.store, fixture.settings));
        return fixture;
    }

    @Test
    void aLocalTableIsAddedChangedAndRemovedWithoutLosingItsRows() {
        try (StoreFixture fixture = start(LOCAL)) {
            fixture.reload(LOCAL + TABLE);
            fixture.send(message("{\"n\":1}").key("one"));
            Table unchanged = fixture.table("a");
            fixture.reload(LOCAL + TABLE + "sluice.table.b.topic=other");
            assertThat(fixture.table("a")).isSameAs(unchanged);

            fixture.send(message("{\"n\":2}").key("two"));
            fixture.reload(LOCAL + TABLE + "sluice.table.a.indexes=/n");
            assertThat(fixture.tables.names()).containsExactly("a");
            assertThat(unchanged.state().isClosed()).isTrue();
            assertThat(rows(fixture.table("a"), KeyRange.ALL)).containsOnlyKeys("one", "two");

            fixture.send(message("{\"n\":3}").key("three"));
            fixture.reload(LOCAL);
            fixture.saveTablesAndTrim();
            assertThat(fixture.tables.get("a")).isNull();
            assertThat(fixture.store.topic("t").stored())
                    .as("messages that are held")
                    .isZero();

            fixture.reload(LOCAL + TABLE);
            assertThat(rows(fixture.table("a"), KeyRange.ALL)).containsOnlyKeys("one", "two", "three");
        }
    }

    @Test
    void aDeclaredMirrorKeepsItsWatchersWhileItsClusterChangesAndGoesAndComesWithIt() {
        try (StoreFixture fixture = start(CLUSTER)) {
            Table mirror = fixture.tables.declare("m", Map.of("topic", "up", "cluster", "c"), false);

            fixture.reload(CLUSTER + "sluice.cluster.c.request-timeout=7s");
            assertThat(fixture.table("m")).isSameAs(mirror);
            assertThat(mirror.state().isClosed()).isFalse();

            fixture.reload("");
            assertThat(fixture.tables.get("m")).isNull();
            assertThat(mirror.refresh()).isCompletedExceptionally();
            fixture.tables.checkWritable("up");

            fixture.reload(CLUSTER);
            assertThatThrownBy(() -> fixture.tables.checkWritable("up")).hasMessageContaining("mirrored by table m");
        }
    }

    @Test
    void removingAMirrorTogetherWithLocalWritesRefusesNoSender() {
        String mirror = CLUSTER + "sluice.table.m.cluster=c\nsluice.table.m.topic=t\n";
        try (StoreFixture fixture = new StoreFixture(folder, mirror + "sluice.topic.t.local-writes=allow")) {
            // This listener runs once the settings have changed, and before the tables have.
            fixture.settings.onChange(next -> fixture.send(message("during the reload")));
            fixture.tables.start(new ClusterContexts(fixture.store, fixture.settings));

            fixture.reload(CLUSTER);
            fixture.reload(mirror);

            assertThat(fixture.values()).hasSize(2);
            assertThatThrownBy(() -> fixture.send(message("later"))).isInstanceOf(TableConflictException.class);
        }
    }
}
