package dev.sluice.forward;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.upstream.OutboundBatch;
import dev.sluice.upstream.UpstreamException;
import io.smallrye.mutiny.helpers.test.AssertSubscriber;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import org.eclipse.microprofile.reactive.messaging.Message;
import org.junit.jupiter.api.Test;

class OutboundStreamTest {
    private final Queue<Runnable> events = new ArrayDeque<>();
    private final AssertSubscriber<Message<OutboundBatch>> connector = AssertSubscriber.create(2);
    private final List<UpstreamException> outcomes = new ArrayList<>();
    private long demand;
    private final OutboundStream stream = new OutboundStream(connector, events::add, requested -> demand = requested);

    @Test
    void demandFollowsTheConnectorsRequests() {
        runEvents();
        assertThat(demand).isEqualTo(2);

        emit();
        emit();
        connector.request(1);
        runEvents();
        assertThat(demand).isOne();

        connector.cancel();
        runEvents();
        assertThat(demand).isZero();
    }

    @Test
    void onlyTheFirstOutcomeOfABatchIsReportedAndOnTheForwardersThread() {
        Message<OutboundBatch> stored = emit();
        Message<OutboundBatch> failed = emit();
        stored.ack();
        stored.nack(new IOException("late"));
        failed.nack(new IOException("connection reset"));
        failed.ack();
        assertThat(outcomes).isEmpty();

        runEvents();
        assertThat(outcomes).hasSize(2).first().isNull();
        assertThat(outcomes.get(1).reason()).isEqualTo("connection reset");
        assertThat(outcomes.get(1).scope()).isEqualTo(UpstreamException.Scope.LINK);
    }

    @Test
    void theConnectorSeesTheEndEvenWithoutDemand() {
        emit();
        emit();
        stream.complete();
        assertThat(connector.hasCompleted()).isTrue();
    }

    private Message<OutboundBatch> emit() {
        stream.emit(OutboundBatch.probe("t"), outcomes::add);
        return connector.getLastItem();
    }

    private void runEvents() {
        while (!events.isEmpty()) {
            events.remove().run();
        }
    }
}
