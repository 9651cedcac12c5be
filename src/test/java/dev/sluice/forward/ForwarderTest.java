package dev.sluice.forward;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.store.StoreFixture;
import dev.sluice.store.disk.RefusedException;
import dev.sluice.store.log.LaneCounter;
import dev.sluice.testing.Harness;
import dev.sluice.testing.Ports;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.ClusterContexts;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Reloads of clusters that are unreachable, since nothing listens on their ports. */
class ForwarderTest {
    private final String a = "sluice.cluster.a.servers=127.0.0.1:" + Ports.take(1) + "\n";
    private final String b = "sluice.cluster.b.servers=127.0.0.1:" + Ports.take(1) + "\n";

    @TempDir
    Path folder;

    @Test
    void aReloadReplacesOnlyTheChangedClusterAndKeepsItsPause() {
        try (StoreFixture agent = new StoreFixture(folder, a + b);
                Forwarder forwarder = start(agent)) {
            ClusterHealth unchanged = forwarder.health("a");
            ClusterContext old = forwarder.context("b");
            forwarder.pause(old, true).join();

            agent.reload(a + b + "sluice.cluster.b.linger=1s\nsluice.topic.*.priority=1");

            assertThat(forwarder.health("a")).isSameAs(unchanged);
            assertThat(forwarder.health("b").state()).isEqualTo(ClusterState.PAUSED);
            assertThat(forwarder.context("b").settings().lingerMillis()).isEqualTo(1_000);
            assertThat(forwarder.context("b").id()).isNotEqualTo(old.id());
            assertThatThrownBy(() -> old.saveConnectorState("late", new byte[1]).join())
                    .hasCauseInstanceOf(RefusedException.class);
        }
    }

    @Test
    void aNewTtlReachesTheBacklogAndARemovedClusterKeepsIts() {
        try (StoreFixture agent = new StoreFixture(folder, a + b);
                Forwarder forwarder = start(agent)) {
            Stream.of("a", "b")
                    .forEach(cluster ->
                            forwarder.pause(forwarder.context(cluster), true).join());
            agent.send(StoreFixture.message("old"));
            agent.advanceTime(5_000);

            agent.reload(a + "sluice.topic.*.ttl=1s");

            Harness.eventually(() -> {
                agent.advanceTime(100);
                assertThat(agent.lane("a").count(LaneCounter.EXPIRED)).isOne();
            });
            assertThat(forwarder.isConfigured("b")).isFalse();
            assertThat(agent.lane("b").pending()).isOne();
        }
    }

    private static Forwarder start(StoreFixture agent) {
        Forwarder forwarder =
                new Forwarder(agent.store, agent.settings, new ClusterContexts(agent.store, agent.settings));
        forwarder.start();
        return forwarder;
    }
}
