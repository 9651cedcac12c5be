package dev.sluice.server.kafka;

import static dev.sluice.testing.Harness.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.subscription.Subscription;
import dev.sluice.subscription.Update;
import dev.sluice.testing.GroupRequests;
import dev.sluice.testing.KafkaFetches;
import dev.sluice.testing.KafkaWire;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.ListGroupsRequestData;
import org.apache.kafka.common.message.OffsetFetchResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A group's offsets and its subscription, through the listener. */
class GroupTest {
    private static final String SETTINGS = """
            sluice.subscription.office.topics=t
            sluice.topic.wide.partitions=3
            sluice.topic.wide.clusters=none
            sluice.topic.wide.local-retention=0
            sluice.topic.small.max-size=1M
            sluice.topic.small.when-full=drop-oldest
            """;

    private final GroupRequests group = GroupRequests.of("g");
    private ListenerRig rig;

    @BeforeEach
    void start(@TempDir Path folder) throws IOException {
        rig = new ListenerRig(folder, SETTINGS);
    }

    @AfterEach
    void stop() throws IOException {
        rig.close();
    }

    @Test
    void everyVersionOfEachRequestIsServed() throws IOException {
        send("t", 0, 10);
        for (int version = 0; version <= 9; version++) {
            JoinGroupResponseData joined = (JoinGroupResponseData)
                    rig.wire.call(group.join("t"), version).data();
            if (version >= 4) {
                assertThat(joined.errorCode()).isEqualTo(Errors.MEMBER_ID_REQUIRED.code());
                joined = (JoinGroupResponseData) rig.wire
                        .call(group.join("t").setMemberId(joined.memberId()), version)
                        .data();
            }
            GroupRequests member = new GroupRequests("g", joined.memberId(), joined.generationId());
            int upToFive = Math.min(version, 5);
            assertThat(List.of(
                            rig.wire.error(member.sync(), upToFive),
                            rig.wire.error(member.heartbeat(), Math.min(version, 4)),
                            rig.wire.error(member.commit("t", 0, version), Math.max(2, Math.min(version, 8))),
                            rig.wire.error(member.fetchOffset("t", 0), Math.max(1, Math.min(version, 7))),
                            rig.wire.error(member.describe(), upToFive),
                            rig.wire.error(new ListGroupsRequestData(), upToFive),
                            rig.wire.error(member.leave(upToFive), upToFive)))
                    .as("version %d", version)
                    .containsOnly(Errors.NONE);
            assertThat(offset(group, "t", 0)).isEqualTo(version);
        }
    }

    @Test
    void aCommitIsAnsweredOnlyOnceItIsSyncedAndOutlivesItsMember() throws Exception {
        send("t", 0, 10);
        GroupRequests member = group.joinAlone(rig.wire, "t");

        CompletableFuture<Boolean> disk = rig.stallWriter();
        int id = rig.wire.send(member.commit("t", 0, 4, "Ω"), 8);
        try (KafkaWire other = new KafkaWire(rig.port)) {
            assertThat(other.error(member.heartbeat())).isEqualTo(Errors.NONE);
            assertThat(member.committed(other, "t", 0).committedOffset()).isEqualTo(-1);
        }
        assertThat(rig.wire.socket.getInputStream().available()).isZero();
        disk.complete(true);
        assertThat(rig.wire.receive(ApiKeys.OFFSET_COMMIT, 8, id).errorCounts()).containsOnlyKeys(Errors.NONE);

        rig.reopen(SETTINGS);
        assertThat(rig.wire.error(member.commit("t", 0, 9))).isEqualTo(Errors.UNKNOWN_MEMBER_ID);
        assertThat(group.joinAlone(rig.wire, "t").generation()).isEqualTo(member.generation());
        assertThat(rig.wire.error(member.commit("t", 0, 9))).isEqualTo(Errors.UNKNOWN_MEMBER_ID);
        assertThat(offset(group, "t", 0)).isEqualTo(4);
        assertThat(group.committed(rig.wire, "t", 0).metadata()).isEqualTo("Ω");
    }

    @Test
    void commitsOfSeveralPartitionsAtOnceAreAllKept() throws IOException {
        send("wide", 0, 10);
        assertThat(rig.wire.error(group.commit("wide", 0, 0))).isEqualTo(Errors.NONE);
        CompletableFuture<Boolean> disk = rig.stallWriter();
        List<KafkaWire> wires = List.of(new KafkaWire(rig.port), new KafkaWire(rig.port), new KafkaWire(rig.port));
        for (int partition = 0; partition < 3; partition++) {
            wires.get(partition).send(group.commit("wide", partition, 3 + partition), 8);
        }
        assertThat(offset(group, "wide", 0)).isZero();
        disk.complete(true);

        for (int partition = 0; partition < 3; partition++) {
            try (KafkaWire wire = wires.get(partition)) {
                assertThat(wire.receive(ApiKeys.OFFSET_COMMIT, 8, 1).errorCounts())
                        .containsOnlyKeys(Errors.NONE);
            }
        }
        assertThat(List.of(offset(group, "wide", 0), offset(group, "wide", 1), offset(group, "wide", 2)))
                .containsExactly(3L, 4L, 5L);

        rig.reopen(SETTINGS.replace("partitions=3", "partitions=1"));
        assertThat(offset(group, "wide", 0)).isEqualTo(3);
    }

    @Test
    void aMemberCannotCommitPastTheRecordsOfARemovedPartition() throws IOException {
        GroupRequests member = group.joinAlone(rig.wire, "wide");
        send("wide", 2, 2);
        send("wide", 0, 3);
        assertThat(rig.wire.error(member.commit("wide", 0, 4))).isEqualTo(Errors.NONE);

        rig.reload(SETTINGS.replace("partitions=3", "partitions=2"));

        assertThat(rig.wire.error(member.commit("wide", 0, 5))).isEqualTo(Errors.UNKNOWN_MEMBER_ID);
        member = group.joinAlone(rig.wire, "wide");
        assertThat(offset(group, "wide", 0)).isZero();
        rig.reload(SETTINGS);
        assertThat(rig.wire.error(member.commit("wide", 0, 5))).isEqualTo(Errors.NONE);
    }

    @Test
    void norCanACommitThatWaitsForTheDiskWhileThePartitionIsRemoved() throws IOException {
        GroupRequests member = group.joinAlone(rig.wire, "wide");
        send("wide", 2, 2);
        send("wide", 0, 3);
        CompletableFuture<Boolean> disk = rig.stallWriter();
        try (KafkaWire first = new KafkaWire(rig.port);
                KafkaWire second = new KafkaWire(rig.port)) {
            first.send(member.commit("wide", 0, 3), 8);
            awaitRequestsSentBefore();
            int waiting = second.send(member.commit("wide", 0, 5), 8);
            awaitRequestsSentBefore();
            rig.reload(SETTINGS.replace("partitions=3", "partitions=2"));
            disk.complete(true);

            assertThat(second.receive(ApiKeys.OFFSET_COMMIT, 8, waiting).errorCounts())
                    .containsOnlyKeys(Errors.UNKNOWN_MEMBER_ID);
        }
        assertThat(offset(group, "wide", 0)).isZero();
    }

    /** One event loop serves all connections, so it has read the others by the time it has answered a new one. */
    private void awaitRequestsSentBefore() throws IOException {
        try (KafkaWire probe = new KafkaWire(rig.port)) {
            group.committed(probe, "wide", 0);
        }
    }

    @Test
    void aResetGoesBackToRetainedMessagesThatHaveExpired() throws IOException {
        rig.reload(SETTINGS + "sluice.topic.t.ttl=1m\n");
        send("t", 0, 3);
        rig.advanceClock(Duration.ofMinutes(2));
        rig.subscriptions.start();
        GroupRequests office = GroupRequests.of("office");
        eventually(() -> assertThat(offset(office, "t", 0)).isEqualTo(3));

        assertThat(rig.wire.error(office.commit("t", 0, 1))).isEqualTo(Errors.NONE);
        assertThat(offset(office, "t", 0)).isOne();
    }

    @Test
    void aRunningMemberGetsNoStoredMessageThatIsCountedAsMissed() throws IOException {
        rig.reload(SETTINGS + "sluice.topic.wide.ttl=1m\n");
        GroupRequests member = group.joinAlone(rig.wire, "wide");
        send("wide", 0, 2);
        send("wide", 1, 2);
        rig.advanceClock(Duration.ofMinutes(2));
        rig.subscriptions.start();
        eventually(() ->
                assertThat(rig.subscriptions.find("g").cursor("wide").missed()).isEqualTo(4));
        assertThat(fetched("wide", 0, 0)).isEmpty();
        send("wide", 0, 1);
        send("wide", 1, 1);

        assertThat(fetched("wide", 0, 0)).containsExactly(4L, 5L);
        assertThat(rig.wire.error(member.commit("wide", 0, 5))).isEqualTo(Errors.NONE);
        assertThat(rig.wire.error(member.commit("wide", 1, 0))).isEqualTo(Errors.NONE);
        assertThat(fetched("wide", 5, 0)).as("after another partition's commit").containsExactly(5L);

        rig.wire.call(member.leave(0), 0);
        assertThat(fetched("wide", 0, 0)).as("without a group").containsExactlyInAnyOrder(0L, 1L, 2L, 3L, 4L, 5L);
    }

    @Test
    void norDoesAConsumerThatUsesAssignWhileItIsConnected() throws IOException {
        rig.reload(SETTINGS + "sluice.topic.t.ttl=1m\n");
        send("t", 0, 2);
        try (KafkaWire coordinator = new KafkaWire(rig.port)) {
            assertThat(GroupRequests.of("office").committed(coordinator, "t", 0).committedOffset())
                    .isZero();
            rig.advanceClock(Duration.ofMinutes(2));
            rig.subscriptions.start();
            eventually(() -> assertThat(
                            rig.subscriptions.find("office").cursor("t").missed())
                    .isEqualTo(2));
            send("t", 0, 1);

            assertThat(fetched("t", 0)).containsExactly(2L);
        }
        eventually(() -> assertThat(fetched("t", 0)).containsExactly(0L, 1L, 2L));
    }

    private List<Long> fetched(String topic, long... offsets) throws IOException {
        return KafkaFetches.partitions(
                        rig.wire.call(KafkaFetches.fetch(topic, offsets).setMaxWaitMs(0), KafkaFetches.VERSION))
                .stream()
                .flatMap(partition -> KafkaFetches.records(partition).stream())
                .map(record -> record.offset())
                .toList();
    }

    @Test
    void aGroupSkipsNoRecordWhenThePartitionsAreLoweredAndRaisedAgain() throws IOException {
        Set<Long> read = new HashSet<>();
        rig.reload(SETTINGS.replace("partitions=3", "partitions=4"));
        assertThat(rig.wire.error(group.commit("wide", 0, 0))).isEqualTo(Errors.NONE);
        for (int partition = 0; partition < 4; partition++) {
            send("wide", partition, 1);
        }
        readAndCommit(4, 0, read);

        rig.reload(SETTINGS.replace("partitions=3", "partitions=2"));
        readAndCommit(2, 0, read);
        rig.reload(SETTINGS);
        for (int partition = 0; partition < 3; partition++) {
            readAndCommit(3, partition, read);
        }

        assertThat(read).containsExactlyInAnyOrder(0L, 1L, 2L, 3L);
    }

    @Test
    void aGroupStartsWhereItsHoldBeganUnlessOlderMessagesLeaveAChoice() throws IOException {
        GroupRequests member = group.joinAlone(rig.wire, "wide", "typo");
        assertThat(rig.wire.error(member.leave(3))).isEqualTo(Errors.NONE);
        send("wide", 1, 5);
        send("t", 0, 5);
        group.joinAlone(rig.wire, "t");

        assertThat(offset(group, "wide", 1)).isZero();
        assertThat(offset(group, "t", 0)).isEqualTo(-1);
        assertThat(position("g", "t")).isEqualTo(5);
        assertThat(offset(GroupRequests.of("office"), "t", 0)).isZero();
        assertThat(offset(GroupRequests.of("unknown"), "t", 0)).isEqualTo(-1);
        assertThat(rig.subscriptions.find("unknown")).isNull();
        assertThat(rig.store.topic("typo")).isNull();

        rig.reopen(SETTINGS + "sluice.subscription.g.topics=t");
        assertThat(offset(group, "t", 0)).isEqualTo(5);
    }

    @Test
    void aGroupWithoutCommitsResumesAtItsCursorWhenThatHasMoved() throws IOException {
        GroupRequests member = group.joinAlone(rig.wire, "wide");
        send("wide", 1, 5);
        Subscription subscription = rig.subscriptions.find("g");
        subscription.acknowledge("wide", 2, subscription.epoch()).join();

        assertThat(offset(group, "wide", 1)).isEqualTo(2);
        assertThat(rig.wire.error(member.commit("wide", 0, 5))).isEqualTo(Errors.NONE);
        assertThat(offset(group, "wide", 1)).isEqualTo(2);
    }

    @Test
    void aQuietPartitionHoldsNothingAndItsConsumerKeepsItsPlace() throws IOException {
        GroupRequests member = group.joinAlone(rig.wire, "wide");
        send("wide", 1, 2);
        send("wide", 0, 8);
        assertThat(rig.wire.error(member.commit("wide", 0, 10))).isEqualTo(Errors.NONE);
        assertThat(rig.wire.error(member.commit("wide", 1, 1))).isEqualTo(Errors.NONE);
        eventually(() -> assertThat(position("g", "wide"))
                .as("at the record that is unread")
                .isOne());

        assertThat(rig.wire.error(member.commit("wide", 1, 2))).isEqualTo(Errors.NONE);
        eventually(() -> assertThat(position("g", "wide")).isEqualTo(10));
        rig.reopen(SETTINGS);
        awaitStored("wide", 0);

        send("wide", 1, 1);
        try (KafkaConsumer<String, String> consumer = consumer("none", "wide", 1)) {
            consumer.seek(new TopicPartition("wide", 1), 2);
            assertThat(firstOffset(consumer)).isEqualTo(10);
        }
    }

    /** The first fetch after a start waits for a sync of the leader epoch, which here also has the first trim. */
    @Test
    void aQuietPartitionKeepsItsPlaceIfTheLogIsTrimmedDuringItsFetch() throws Exception {
        GroupRequests member = group.joinAlone(rig.wire, "wide");
        send("wide", 1, 2);
        send("wide", 0, 8);
        assertThat(rig.wire.error(member.commit("wide", 0, 10))).isEqualTo(Errors.NONE);
        assertThat(rig.wire.error(member.commit("wide", 1, 2))).isEqualTo(Errors.NONE);
        eventually(() -> assertThat(position("g", "wide")).isEqualTo(10));
        rig.reopen(SETTINGS);
        rig.advanceClock(Duration.ofMinutes(2));

        CompletableFuture<Boolean> release = new CompletableFuture<>();
        var unused = rig.store.update(commit -> release.join());
        rig.store.startTrimming();
        int fetch = rig.wire.send(KafkaFetches.fetch("wide", 10, 2), KafkaFetches.VERSION);
        release.completeOnTimeout(true, 1_500, TimeUnit.MILLISECONDS);

        assertThat(KafkaFetches.partitions(rig.wire.receive(ApiKeys.FETCH, KafkaFetches.VERSION, fetch)))
                .extracting(partition -> Errors.forCode(partition.errorCode()))
                .containsExactly(Errors.NONE, Errors.NONE);
        eventually(() -> assertThat(rig.store.topic("wide").stored()).isZero());
    }

    @Test
    void aGroupIsToldWhatItMissedAndGetsAllThatIsLeft() throws IOException {
        send("small", 0, 1);
        assertThat(rig.wire.error(group.commit("small", 0, 1))).isEqualTo(Errors.NONE);
        Random random = new Random(1);
        for (int i = 0; i < 8; i++) {
            rig.wire.offset(KafkaWire.produce(
                    "small", KafkaWire.batch(Base64.getEncoder().encodeToString(noise(random)))));
        }
        rig.store.startTrimming();
        eventually(() -> assertThat(rig.store.topic("small").bytes()).isLessThanOrEqualTo(1 << 20));
        long oldest = rig.store.firstBatchFrom(rig.store.topic("small"), 0).first();
        assertThat(rig.subscriptions.find("g").cursor("small").missed())
                .isEqualTo(oldest - 1)
                .isPositive();

        try (KafkaConsumer<String, String> consumer = consumer("none", "small", 0)) {
            assertThatThrownBy(() -> firstOffset(consumer)).isInstanceOf(OffsetOutOfRangeException.class);
        }
        try (KafkaConsumer<String, String> consumer = consumer("latest", "small", 0)) {
            assertThat(firstOffset(consumer)).isEqualTo(oldest);
        }
        // KafkaJS answers the error with this commit.
        assertThat(rig.wire.error(group.commit("small", 0, -1))).isEqualTo(Errors.NONE);
        assertThat(offset(group, "small", 0)).isEqualTo(oldest);
    }

    @Test
    void aPositionThatLagsBehindTheCommitsCatchesUpAtTheNextStart() throws IOException {
        GroupRequests member = group.joinAlone(rig.wire, "wide");
        send("wide", 0, 3);
        assertThat(rig.wire.error(member.commit("wide", 0, 3))).isEqualTo(Errors.NONE);
        eventually(() -> assertThat(position("g", "wide")).isEqualTo(3));
        // As if the agent had stopped between the commit and the scan.
        rig.subscriptions.find("g").update(new Update().commit("wide", 0)).join();

        rig.reopen(SETTINGS);

        eventually(() -> assertThat(position("g", "wide")).isEqualTo(3));
    }

    @Test
    void theMetadataOfCommitsIsLimitedForATopicAndForAGroup() throws IOException {
        rig.reload(SETTINGS.replace("partitions=3", "partitions=5"));
        String largest = "x".repeat(4096);
        for (int partition = 0; partition < 4; partition++) {
            assertThat(rig.wire.error(group.commit("wide", partition, 0, largest)))
                    .isEqualTo(Errors.NONE);
        }
        assertThat(rig.wire.error(group.commit("wide", 4, 0, "x"))).isEqualTo(Errors.OFFSET_METADATA_TOO_LARGE);

        for (String prefix : List.of("a", "b")) {
            assertThat(rig.wire.error(group.commit("t", 0, 0)
                            .setTopics(IntStream.range(0, 150)
                                    .mapToObj(i -> group.commit(prefix + i, 0, 0, largest)
                                            .topics()
                                            .get(0))
                                    .toList())))
                    .isEqualTo(Errors.NONE);
        }
        assertThat(rig.wire.error(group.commit("t", 0, 0, "x"))).isEqualTo(Errors.OFFSET_METADATA_TOO_LARGE);
        assertThat(rig.wire.error(group.commit("t", 0, 0))).isEqualTo(Errors.NONE);
        assertThat(((OffsetFetchResponseData) rig.wire
                                .call(group.fetchOffset("t", 0).setTopics(null), 7)
                                .data())
                        .topics())
                .hasSize(302);
    }

    @Test
    void aBadCommitIsRefusedAndChangesNothing() throws IOException {
        send("t", 0, 5);
        assertThat(rig.wire.error(group.commit("t", 0, 2))).isEqualTo(Errors.NONE);

        assertThat(rig.wire.error(group.commit("t", 0, 6))).isEqualTo(Errors.OFFSET_OUT_OF_RANGE);
        assertThat(rig.wire.error(group.commit("t", 1, 3))).isEqualTo(Errors.UNKNOWN_TOPIC_OR_PARTITION);
        assertThat(rig.wire.error(group.commit("no name", 0, 0))).isEqualTo(Errors.UNKNOWN_TOPIC_OR_PARTITION);
        assertThat(rig.wire.error(group.commit("t", 0, 3, "x".repeat(4097))))
                .isEqualTo(Errors.OFFSET_METADATA_TOO_LARGE);
        assertThat(rig.wire.error(GroupRequests.of("").commit("t", 0, 3))).isEqualTo(Errors.INVALID_GROUP_ID);
        assertThat(rig.wire.error(GroupRequests.of("mqtt:oven").commit("t", 0, 3)))
                .isEqualTo(Errors.INVALID_GROUP_ID);
        assertThat(rig.wire.error(group.join("t").setSessionTimeoutMs(10))).isEqualTo(Errors.INVALID_SESSION_TIMEOUT);

        assertThat(offset(group, "t", 0)).isEqualTo(2);
        assertThat(rig.subscriptions.find("g").cursors()).containsOnlyKeys("t");
    }

    @Test
    void whileAGroupHasMembersNobodyElseMovesOrDeletesIt() throws IOException {
        send("t", 0, 5);
        GroupRequests member = group.joinAlone(rig.wire, "t");
        Subscription subscription = rig.subscriptions.find("g");
        assertThat(rig.wire.error(member.commit("t", 0, 4))).isEqualTo(Errors.NONE);

        assertThat(rig.wire.error(group.commit("t", 0, 1))).isEqualTo(Errors.UNKNOWN_MEMBER_ID);
        assertThat(rig.wire.error(group.deleteOffset("t", 0), 0)).isEqualTo(Errors.GROUP_SUBSCRIBED_TO_TOPIC);
        assertThat(rig.wire.error(group.delete(), 2)).isEqualTo(Errors.NON_EMPTY_GROUP);

        assertThat(rig.wire.error(member.leave(3))).isEqualTo(Errors.NONE);
        subscription.update(new Update().ifResettable().reset("t", 1)).join();
        assertThat(offset(group, "t", 0)).isOne();
        assertThat(rig.wire.error(group.commit("t", 0, 2))).isEqualTo(Errors.NONE);
        subscription.acknowledge("t", 3, subscription.epoch()).join();
        assertThat(offset(group, "t", 0)).isEqualTo(3);

        assertThat(rig.wire.error(group.deleteOffset("t", 0), 0)).isEqualTo(Errors.NONE);
        assertThat(subscription.cursors()).isEmpty();
        assertThat(rig.wire.error(group.delete(), 2)).isEqualTo(Errors.NONE);
        assertThat(rig.wire.error(group.delete(), 2)).isEqualTo(Errors.GROUP_ID_NOT_FOUND);
        assertThat(rig.wire.error(GroupRequests.of("office").deleteOffset("t", 0), 0))
                .isEqualTo(Errors.POLICY_VIOLATION);
        assertThat(rig.wire.error(GroupRequests.of("office").delete(), 2)).isEqualTo(Errors.POLICY_VIOLATION);
    }

    @Test
    void theConsoleConsumersOwnGroupEndsWithItsMember() throws IOException {
        GroupRequests committing = GroupRequests.of("console-consumer-1").joinAlone(rig.wire, "t");
        GroupRequests looking = GroupRequests.of("console-consumer-2").joinAlone(rig.wire, "t");
        assertThat(rig.wire.error(committing.commit("t", 0, 0))).isEqualTo(Errors.NONE);

        assertThat(rig.wire.error(committing.leave(3))).isEqualTo(Errors.NONE);
        assertThat(rig.wire.error(looking.leave(3))).isEqualTo(Errors.NONE);

        eventually(() -> assertThat(rig.subscriptions.all())
                .map(Subscription::name)
                .containsExactly("console-consumer-1", "office"));
    }

    @Test
    void aSilentMemberIsRemovedWhenItsSessionEnds() throws IOException {
        assertThat(rig.wire.error(group.join("t").setSessionTimeoutMs(1_000).setRebalanceTimeoutMs(600_000)))
                .isEqualTo(Errors.NONE);

        JoinGroupResponseData second =
                (JoinGroupResponseData) rig.wire.call(group.join("t"), 3).data();

        assertThat(second.members()).map(each -> each.memberId()).containsExactly(second.memberId());
    }

    private void readAndCommit(int count, int partition, Set<Long> read) throws IOException {
        long end = rig.store.end("wide");
        long[] offsets = new long[count];
        Arrays.fill(offsets, end);
        offsets[partition] = offset(group, "wide", partition);
        KafkaFetches.partitions(rig.wire.call(KafkaFetches.fetch("wide", offsets), KafkaFetches.VERSION))
                .forEach(fetched -> KafkaFetches.records(fetched).forEach(record -> read.add(record.offset())));
        assertThat(rig.wire.error(group.commit("wide", partition, end))).isEqualTo(Errors.NONE);
    }

    private void send(String topic, int partition, int count) throws IOException {
        for (int i = 0; i < count; i++) {
            ProduceRequestData request =
                    new ProduceRequestData().setAcks((short) 1).setTimeoutMs(600_000);
            rig.wire.offset(KafkaWire.addPartition(request, topic, partition, KafkaWire.batch("v")));
        }
    }

    private static byte[] noise(Random random) {
        byte[] bytes = new byte[200_000];
        random.nextBytes(bytes);
        return bytes;
    }

    private long offset(GroupRequests of, String topic, int partition) throws IOException {
        return of.committed(rig.wire, topic, partition).committedOffset();
    }

    private long position(String subscription, String topic) {
        return rig.subscriptions.find(subscription).cursor(topic).position();
    }

    private void awaitStored(String topic, long messages) {
        rig.store.startTrimming();
        eventually(() -> {
            rig.advanceClock(Duration.ofSeconds(1));
            assertThat(rig.store.topic(topic).stored()).isEqualTo(messages);
        });
    }

    private KafkaConsumer<String, String> consumer(String reset, String topic, int partition) {
        return rig.consumer("g", reset, new TopicPartition(topic, partition));
    }

    private static long firstOffset(KafkaConsumer<String, String> consumer) {
        return consumer.poll(Duration.ofSeconds(30)).iterator().next().offset();
    }
}
