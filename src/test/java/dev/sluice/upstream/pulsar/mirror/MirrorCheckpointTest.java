package dev.sluice.upstream.pulsar.mirror;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.internal.ByteWriter;
import dev.sluice.upstream.pulsar.client.Position;
import org.junit.jupiter.api.Test;

class MirrorCheckpointTest {
    @Test
    void aCheckpointOfFormat1IsContinuedButItsUnfinishedLoadIsRepeated() {
        ByteWriter following =
                new ByteWriter().varint(0).varint(1).varint(1_234).varint(0);
        following.varint(7).varint(9).varint(3);
        ByteWriter loading = new ByteWriter().varint(0).varint(1).varint(1_234).varint(1);
        loading.varint(7).varint(9).varint(3).varint(8).varint(2).varint(0);

        MirrorCheckpoint loaded = new MirrorCheckpoint(following.toArray());
        MirrorCheckpoint unfinished = new MirrorCheckpoint(loading.toArray());

        assertThat(loaded.partition(0).lastRead).isEqualTo(new Position(7, 9));
        assertThat(loaded.load.complete).isTrue();
        assertThat(loaded.load.mayHaveMissedDelete).isFalse();
        assertThat(unfinished.partition(0).compactedEnd).isEqualTo(new Position(8, 2));
        assertThat(new MirrorCheckpoint(unfinished.encode()).load.mayHaveMissedDelete)
                .isTrue();
        assertThat(loaded.isSamePositionAs(unfinished)).isFalse();
        assertThat(loaded.isSamePositionAs(new MirrorCheckpoint(loaded.encode())))
                .isTrue();
    }

    @Test
    void aMigrationIsRememberedUntilTheUserChangesTheServers() {
        MirrorCheckpoint checkpoint = new MirrorCheckpoint(new byte[0]);
        checkpoint.useServers("pulsar://blue");
        checkpoint.partitions.add(new PartitionCheckpoint());
        checkpoint.partition(0).restartAt("pulsar://green");

        MirrorCheckpoint restarted = new MirrorCheckpoint(checkpoint.encode());
        restarted.useServers("pulsar://blue");
        assertThat(restarted.partition(0).migratedTo).isEqualTo("pulsar://green");

        restarted.useServers("pulsar://red");
        assertThat(restarted.partition(0).migratedTo).isNull();
    }
}
