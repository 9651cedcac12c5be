package dev.sluice.forward;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class ForwarderEventsTest {
    private final List<String> handled = new ArrayList<>();
    private final ForwarderEvents events = new ForwarderEvents(handled::add);

    @Test
    void coalescesTheChangesOfATopicAheadOfLaterEvents() {
        events.addTopicChange("a");
        events.addTopicChange("b");
        events.add(() -> handled.add("flush"));
        events.addTopicChange("a");
        runAll();
        events.addTopicChange("a");
        runAll();

        assertThat(handled).containsExactly("a", "b", "flush", "a");
    }

    @Test
    void endsAWaitByItselfWhileChangesDoNotWakeIt() throws InterruptedException {
        events.addTopicChange("a");
        runAll();

        events.await(Long.MAX_VALUE, true);

        assertThat(events.poll()).isNull();
    }

    private void runAll() {
        for (Runnable event = events.poll(); event != null; event = events.poll()) {
            event.run();
        }
    }
}
