package dev.sluice.blackbox;

import static dev.sluice.testing.Harness.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.History;
import dev.sluice.testing.Upstream;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;

/** Kills the agent and breaks its link at random moments, while senders go on. */
public final class Chaos {
    public enum Disruption {
        KILL,
        CUT,
        SILENCE
    }

    private Chaos() {}

    /**
     * Applies the disruptions in turn. Most wait until delivery has resumed, and the others happen while the agent is
     * still recovering.
     */
    public static void run(
            AgentProcess agent,
            Upstream.Tunnel tunnel,
            List<History> histories,
            int rounds,
            long seed,
            Disruption... disruptions)
            throws InterruptedException {
        Random random = new Random(seed);
        AtomicBoolean stopped = new AtomicBoolean();
        CompletableFuture<?> senders = CompletableFuture.runAsync(
                () -> {
                    for (int i = 0; !stopped.get() && i < 100_000; i++) {
                        histories.get(i % histories.size()).trySend(agent, 1 + i * 7 % 40);
                        LockSupport.parkNanos(15_000_000);
                    }
                },
                task -> new Thread(task).start());
        try {
            for (int round = 0; round < rounds; round++) {
                long delivered = agent.cluster("cloud").number("delivered");
                boolean midStream = random.nextInt(4) > 0;
                long bytes = tunnel.link.uplinkBytes();
                eventually(() -> assertThat(
                                midStream
                                        ? agent.cluster("cloud").number("delivered") > delivered
                                        : tunnel.link.uplinkBytes() > bytes)
                        .as(() -> agent.cluster("cloud") + "\n" + agent.log())
                        .isTrue());
                Thread.sleep(random.nextInt(120));
                switch (disruptions[round % disruptions.length]) {
                    case KILL -> agent.kill().start();
                    case CUT -> tunnel.link.cut();
                    case SILENCE -> tunnel.link.silence();
                }
                Thread.sleep(random.nextInt(60));
                tunnel.link.heal();
            }
        } finally {
            stopped.set(true);
            senders.join();
        }
    }
}
