package dev.sluice;

import static dev.sluice.testing.Harness.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.runtime.Supervisor;
import io.vertx.core.Vertx;
import io.vertx.core.net.NetServer;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class EventLoopSupervisionTest {
    private final AtomicBoolean exited = new AtomicBoolean();
    private final Supervisor supervisor = new Supervisor(() -> exited.set(true));
    private final Vertx vertx = Vertx.vertx();
    private final EventLoopSupervision supervision = new EventLoopSupervision(vertx, supervisor);

    @AfterEach
    void close() {
        supervision.close();
        vertx.close().toCompletionStage().toCompletableFuture().join();
    }

    @Test
    void aPeriodicTimerThatFailsIsShownAndGoesOn() {
        AtomicInteger runs = new AtomicInteger();
        vertx.setPeriodic(1, timer -> {
            if (runs.getAndIncrement() == 0) {
                throw new OutOfMemoryError("in a timer");
            }
        });

        eventually(() -> assertThat(runs).hasValueGreaterThan(1));
        assertThat(supervisor.problems()).singleElement().asString().contains("in a timer");
        assertThat(exited).isFalse();
    }

    @Test
    void aPortThatClosesEndsTheProcess() {
        NetServer server = vertx.createNetServer().connectHandler(socket -> {});
        server.listen(0, "127.0.0.1").toCompletionStage().toCompletableFuture().join();
        supervision.forEachPort(supervision::watchPort);
        assertThat(exited).isFalse();

        server.close();
        eventually(() -> assertThat(exited).isTrue());
    }
}
