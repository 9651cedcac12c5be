package dev.sluice.server.mqtt.publish;

import static dev.sluice.server.mqtt.publish.PendingWrite.State.FAILED;
import static dev.sluice.server.mqtt.publish.PendingWrite.State.STORED;
import static dev.sluice.store.StoreFixture.TOPIC;
import static dev.sluice.testing.Harness.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.mqtt.MqttCounters;
import dev.sluice.store.StoreFixture;
import dev.sluice.store.disk.StoreException;
import io.netty.channel.DefaultEventLoop;
import io.netty.channel.EventLoop;
import io.netty.handler.codec.mqtt.MqttMessageType;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Base64;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A client sends the messages of a failed write again, so no later message may be stored before them. */
class TopicQueueTest {
    private final EventLoop loop = new DefaultEventLoop();
    private final StoreAnswers answers = new StoreAnswers(loop);
    private StoreFixture fixture;
    private TopicQueue queue;

    @BeforeEach
    void open(@TempDir Path directory) {
        fixture = new StoreFixture(directory, StoreFixture.A_AND_B);
        TopicQueue.Parts parts = new TopicQueue.Parts(
                loop, answers, fixture.settings, fixture.store, fixture.intake, null, null, new MqttCounters());
        queue = new TopicQueue(new TopicQueue.Key(TOPIC, false), parts, (freed, bytes) -> {});
    }

    @AfterEach
    void close() {
        fixture.close();
        loop.shutdownGracefully(0, 1, TimeUnit.SECONDS).syncUninterruptibly();
    }

    @Test
    void aBatchThatIsStillOpenFailsWithTheOneBeforeIt() {
        assertFailsAndLaterOnesAreStored(onLoop(() -> {
            submitFailingBatch();
            PendingWrite behind = add("behind");
            fixture.intake.whenWritten(TOPIC).join();
            answers.runWaiting();
            queue.submitOpenBatch();
            return behind;
        }));
    }

    @Test
    void soDoesABatchInTheSameCommit() {
        assertFailsAndLaterOnesAreStored(onLoop(() -> {
            CompletableFuture<?> submitted = new CompletableFuture<>();
            var unused = fixture.store.update(commit -> submitted.join());
            submitFailingBatch();
            PendingWrite behind = add("behind");
            queue.submitOpenBatch();
            submitted.complete(null);
            return behind;
        }));
    }

    @Test
    void soDoesABatchBehindOneThatALoweredLimitRefuses() {
        assertFailsAndLaterOnesAreStored(onLoop(() -> {
            byte[] noise = new byte[80_000];
            new Random(1).nextBytes(noise);
            add(Base64.getEncoder().encodeToString(noise));
            add("second");
            fixture.reload(StoreFixture.A_AND_B + "sluice.topic.t.max-size=64K");
            queue.submitOpenBatch();
            PendingWrite behind = add("behind");
            queue.submitOpenBatch();
            return behind;
        }));
    }

    @Test
    void aConnectionLearnsOfAFailureThatIsBehindAPendingWrite() {
        AckQueue acks = new AckQueue(() -> {});
        PendingWrite second = new PendingWrite();
        acks.add(new PendingWrite(), MqttMessageType.PUBACK, (byte) 0, 1);
        acks.add(second, MqttMessageType.PUBACK, (byte) 0, 2);
        assertThat(acks.hasFailedWrite()).isFalse();
        second.finish(FAILED);
        assertThat(acks.hasFailedWrite()).isTrue();
    }

    private void submitFailingBatch() {
        add("first").addChange(commit -> {
            throw new StoreException("the write fails", new IOException());
        });
        queue.submitOpenBatch();
    }

    private void assertFailsAndLaterOnesAreStored(PendingWrite behind) {
        assertThat(outcomeOf(behind)).isEqualTo(FAILED);
        PendingWrite resent = onLoop(() -> {
            PendingWrite write = add("resent");
            queue.submitOpenBatch();
            return write;
        });
        assertThat(outcomeOf(resent)).isEqualTo(STORED);
        assertThat(fixture.values()).containsExactly("resent");
    }

    private PendingWrite.State outcomeOf(PendingWrite write) {
        eventually(() -> assertThat(onLoop(write::isFinished)).isTrue());
        return onLoop(write::state);
    }

    private PendingWrite add(String value) {
        return queue.add(
                new MessageConverter.Routed(TOPIC, StoreFixture.message(value).build(), false), 0, null);
    }

    private <T> T onLoop(Callable<T> task) {
        return loop.submit(task).syncUninterruptibly().getNow();
    }
}
