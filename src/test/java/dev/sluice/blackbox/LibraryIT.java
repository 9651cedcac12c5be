package dev.sluice.blackbox;

import static dev.sluice.testing.Harness.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.bench.SimulatedLink;
import dev.sluice.client.MessageId;
import dev.sluice.client.Producer;
import dev.sluice.client.ProducerBuilder;
import dev.sluice.client.Reader;
import dev.sluice.client.SluiceClient;
import dev.sluice.client.SluiceException;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.Ports;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LibraryIT {
    @Test
    void threadsShareAProducerAndAReaderFollowsThroughKills() throws Exception {
        try (AgentProcess agent = new AgentProcess().start();
                SluiceClient client = agent.client();
                Reader reader = client.newReader().topic("t").create();
                Producer producer = client.newProducer().topic("t").create()) {
            AtomicBoolean stopped = new AtomicBoolean();
            List<CompletableFuture<List<CompletableFuture<MessageId>>>> threads = IntStream.range(0, 3)
                    .mapToObj(thread -> CompletableFuture.supplyAsync(
                            () -> sendUntil(stopped, producer, thread), task -> new Thread(task).start()))
                    .toList();
            for (int kill = 0; kill < 3; kill++) {
                long stored = agent.get("/v1/topics/t").json().number("stored");
                eventually(() -> assertThat(agent.get("/v1/topics/t").json().number("stored"))
                        .isGreaterThan(stored + 500));
                agent.kill().start();
            }
            stopped.set(true);
            int total =
                    threads.stream().mapToInt(thread -> thread.join().size()).sum();
            producer.flush();

            int[] next = new int[3];
            for (int position = 0; position < total; position++) {
                String[] parts = reader.readNext().getText().split(":", -1);
                int thread = Integer.parseInt(parts[0]);
                assertThat(Integer.parseInt(parts[1])).isEqualTo(next[thread]);
                assertThat(threads.get(thread).join().get(next[thread]++).join().position())
                        .isEqualTo(position);
            }
            assertThat(reader.hasMessageAvailable()).isFalse();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aRequestWhoseResponseWasLostIsStoredOnce(boolean named) throws Exception {
        int port = Ports.take(1);
        try (AgentProcess agent = new AgentProcess().start();
                SimulatedLink link = new SimulatedLink(
                        port, new InetSocketAddress(InetAddress.getLoopbackAddress(), agent.port), 0, 1_500);
                SluiceClient client =
                        SluiceClient.builder().serviceUrl("127.0.0.1:" + port).build();
                Producer producer = (named ? client.newProducer().producerName("p") : client.newProducer())
                        .topic("t")
                        .create()) {
            CompletableFuture<MessageId> result = producer.sendAsync("once");
            eventually(() -> assertThat(agent.values("t")).isNotEmpty());
            link.silence();
            agent.kill().start();
            link.cut();
            link.heal();
            assertThat(result.get().position()).isZero();
            assertThat(agent.values("t")).containsExactly("once");
        }
    }

    @Test
    void aNamedProducerResumesFromItsLastSequenceId() throws Exception {
        try (AgentProcess agent = new AgentProcess().start();
                SluiceClient client = agent.client()) {
            try (Producer first =
                    client.newProducer().topic("t").producerName("p").create()) {
                first.send("0");
                first.newMessage().value("10").sequenceId(10).send();
                assertThatThrownBy(() -> first.newMessage().sequenceId(10).send())
                        .hasMessageContaining("must rise");
            }
            try (Producer second =
                    client.newProducer().topic("t").producerName("p").create()) {
                assertThat(second.getLastSequenceId()).isEqualTo(10);
                assertThatThrownBy(() -> second.newMessage()
                                .value("reinstalled")
                                .sequenceId(0)
                                .send())
                        .isInstanceOfSatisfying(
                                SluiceException.SequenceConflict.class,
                                conflict -> assertThat(conflict.mark()).isEqualTo(10));
                second.send("11");
            }
            assertThat(agent.stored("t"))
                    .extracting(message -> message.number("sequenceId"))
                    .containsExactly(0L, 10L, 11L);
            client.resetSequenceId("t", "p");
            assertThat(client.getLastSequenceId("t", "p")).isEqualTo(-1);
        }
    }

    @Test
    void ofTwoLiveProducersWithOneNameOnlyOneIsToldThatAnIdenticalMessageIsStored() throws Exception {
        try (AgentProcess agent = new AgentProcess().start();
                SluiceClient client = agent.client()) {
            ProducerBuilder till = client.newProducer().topic("t").producerName("till");
            Producer first = till.create();
            Producer clone = till.create();
            first.send("coffee");
            assertThatThrownBy(() -> clone.send("coffee"))
                    .isInstanceOf(SluiceException.SequenceConflict.class)
                    .hasMessageContaining("another live producer has the same name");

            // A restarted program may still replay what it has numbered itself.
            assertThat(till.create()
                            .newMessage()
                            .value("coffee")
                            .sequenceId(0)
                            .send()
                            .position())
                    .isZero();
            assertThat(agent.values("t")).containsExactly("coffee");
        }
    }

    @Test
    void aFullBufferFailsClearlyAndABadMessageFailsAlone() throws Exception {
        try (AgentProcess agent = new AgentProcess();
                SluiceClient client = agent.client()) {
            Producer producer = client.newProducer()
                    .topic("t")
                    .maxPendingBytes(1_000)
                    .blockTimeout(10, TimeUnit.MILLISECONDS)
                    .create();
            List<CompletableFuture<MessageId>> results = new ArrayList<>();
            for (int i = 0; i < 6; i++) {
                results.add(producer.newMessage()
                        .value("m" + i)
                        .replicationClusters(i == 3 ? List.of("nowhere") : List.of())
                        .sendAsync());
            }
            results.add(producer.newMessage()
                    .value(new byte[1_000])
                    .deliverAfter(Duration.ofHours(1))
                    .sendAsync());
            assertThatThrownBy(() -> producer.send("no room")).isInstanceOf(SluiceException.BufferFull.class);

            agent.start();
            assertThatThrownBy(producer::close).hasMessageContaining("no cluster is named 'nowhere'");
            assertThat(results.remove(3)).isCompletedExceptionally();
            assertThat(results).extracting(result -> result.join().position()).containsExactly(0L, 1L, 2L, 3L, 4L, -1L);
            assertThat(agent.values("t")).containsExactly("m0", "m1", "m2", "m4", "m5");
            String delayedId = results.get(5).join().delayedId();
            assertThat(List.of(client.cancelDelayed(delayedId), client.cancelDelayed(delayedId)))
                    .containsExactly(true, false);
            assertThatThrownBy(() -> producer.send("late")).hasMessageContaining("closed");
        }
    }

    @Test
    void aNamedProducerStopsAfterATimeoutSoThatNoSequenceIdIsSkipped() throws Exception {
        try (AgentProcess agent = new AgentProcess().start();
                SluiceClient client = agent.client()) {
            Producer producer = client.newProducer()
                    .topic("t")
                    .producerName("p")
                    .sendTimeout(50, TimeUnit.MILLISECONDS)
                    .create();
            agent.kill();
            assertThatThrownBy(() -> producer.send("lost")).isInstanceOf(SluiceException.Unreachable.class);
            agent.start();
            assertThatThrownBy(() -> producer.send("behind it")).isInstanceOf(SluiceException.Unreachable.class);
            assertThat(client.getLastSequenceId("t", "p")).isEqualTo(-1);
        }
    }

    @Test
    void aTokenMayEndInANewlineAndANamedProducerStopsWhenItsTokenIsRefused() throws Exception {
        String token = "0123456789abcdef0123";
        try (AgentProcess agent = new AgentProcess("sluice.token=" + token).start();
                SluiceClient client = SluiceClient.builder()
                        .serviceUrl(agent.url())
                        .token(token + "\n")
                        .build()) {
            Producer producer =
                    client.newProducer().topic("t").producerName("p").create();
            producer.send("stored");
            agent.stop().configure(List.of("sluice.token=another" + token)).start();
            assertThatThrownBy(() -> producer.send("refused")).hasMessageContaining("the token is wrong");
            agent.stop().configure(List.of("sluice.token=" + token)).start();
            assertThatThrownBy(() -> producer.send("behind it")).hasMessageContaining("the token is wrong");
            assertThat(client.getLastSequenceId("t", "p")).isZero();
        }
    }

    @Test
    void aRefusalAfterALostResponseDoesNotClaimThatNothingIsStored() throws Exception {
        int port = Ports.take(1);
        try (AgentProcess agent = new AgentProcess().start();
                SimulatedLink link = new SimulatedLink(
                        port, new InetSocketAddress(InetAddress.getLoopbackAddress(), agent.port), 0, 1_500);
                SluiceClient client =
                        SluiceClient.builder().serviceUrl("127.0.0.1:" + port).build()) {
            Producer producer = client.newProducer().topic("t").create();
            CompletableFuture<MessageId> result = producer.sendAsync("stored");
            eventually(() -> assertThat(agent.values("t")).isNotEmpty());
            link.silence();
            link.cut();
            agent.kill().configure(List.of("sluice.token=0123456789abcdef0123")).start();
            link.cut();
            link.heal();
            assertThatThrownBy(result::join)
                    .hasCauseInstanceOf(SluiceException.Unreachable.class)
                    .hasMessageContaining("needs its token");
            assertThatThrownBy(producer::close).isInstanceOf(SluiceException.Unreachable.class);
        }
    }

    @Test
    void withNoAgentASendGivesUpAndNamesTheAddress() throws Exception {
        String address = "127.0.0.1:" + Ports.take(1);
        try (SluiceClient client = SluiceClient.builder().serviceUrl(address).build()) {
            Producer producer = client.newProducer()
                    .topic("t")
                    .sendTimeout(100, TimeUnit.MILLISECONDS)
                    .create();
            assertThatThrownBy(() -> producer.send("v"))
                    .isInstanceOf(SluiceException.Unreachable.class)
                    .hasMessageContaining(address);
        }
    }

    @Test
    void aReaderStartsAtTheBeginningTheEndOrAfterAMessageAndIsToldOfAGap() throws Exception {
        try (AgentProcess agent = new AgentProcess(
                                "sluice.topic.brief.clusters=none", "sluice.topic.brief.local-retention=0")
                        .start();
                SluiceClient client = agent.client()) {
            Producer producer = client.newProducer().topic("t").create();
            MessageId first = producer.send("a");
            producer.send("b");
            assertThat(client.newReader()
                            .topic("t")
                            .startMessageId(MessageId.earliest)
                            .create()
                            .readNext()
                            .getText())
                    .isEqualTo("a");
            assertThat(client.newReader()
                            .topic("t")
                            .startMessageId(first)
                            .create()
                            .readNext()
                            .getText())
                    .isEqualTo("b");
            assertThat(client.newReader().topic("t").create().readNext(50, TimeUnit.MILLISECONDS))
                    .isNull();

            agent.send("brief", "trimmed");
            eventually(() -> assertThat(agent.get("/v1/topics/brief").json().number("stored"))
                    .isZero());
            Reader late = client.newReader().topic("brief").startPosition(0).create();
            agent.send("brief", "held for the reader");
            assertThatThrownBy(late::readNext).isInstanceOf(SluiceException.Gap.class);
            assertThat(late.readNext().getText()).isEqualTo("held for the reader");
        }
    }

    private static List<CompletableFuture<MessageId>> sendUntil(AtomicBoolean stopped, Producer producer, int thread) {
        List<CompletableFuture<MessageId>> results = new ArrayList<>();
        while (!stopped.get() && results.size() < 1_000_000) {
            results.add(producer.sendAsync(thread + ":" + results.size()));
            LockSupport.parkNanos(500_000);
        }
        return results;
    }
}
