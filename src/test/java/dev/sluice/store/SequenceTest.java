package dev.sluice.store;

import static dev.sluice.store.Rig.TOPIC;
import static dev.sluice.store.Rig.message;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.intake.Receipt;
import dev.sluice.intake.SequenceConflict;
import dev.sluice.intake.Submission;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SequenceTest {
    private Rig rig;

    @BeforeEach
    void open(@TempDir Path folder) {
        rig = new Rig(folder, "");
    }

    @AfterEach
    void close() {
        rig.close();
    }

    @Test
    void aRetryOfARecentRequestGetsItsFirstAnswer() {
        send("a", 0, 1);
        Receipt first = send("b", 5, 9);
        send("c", 10);
        rig.reopen("");
        rig.pass(5);

        Receipt again = send("b", 5, 9);
        assertThat(List.of(again.duplicate(), again.firstPosition(), again.time()))
                .containsExactly(true, 2L, first.time());
        assertThat(rig.values()).containsExactly("a", "a", "b", "b", "c");
    }

    @Test
    void aDelayedRetryGetsTheSameIdsEvenOnceItIsDue() {
        var request = List.of(
                message("now").build().from("p", 0),
                message("later").deliverAt(rig.wall + 10).build().from("p", 1));
        Receipt first = rig.send(TOPIC, request);
        rig.pass(20);
        assertThat(rig.send(TOPIC, request).delayIds())
                .hasSize(1)
                .containsExactlyElementsOf(first.delayIds().toList());
        assertThat(rig.values()).containsExactly("now", "later");
    }

    @Test
    void anythingElseAtOrBelowTheMarkIsAConflict() {
        send("a", 0, 1, 2);
        assertConflict(() -> send("reinstalled", 0, 1, 2), 2);
        assertConflict(() -> send("a", 2, 3), 2);
        assertConflict(() -> send("a", 1), 2);
        LongStream.rangeClosed(1, Marks.RECENT_REQUESTS).forEach(i -> send("a", 10 + i));
        assertConflict(() -> send("a", 0, 1, 2), 10 + Marks.RECENT_REQUESTS);
        assertThat(send("a", 11).duplicate()).isTrue();
    }

    @Test
    void aMarkIsPerTopicAndCanBeReadAndReset() {
        send("a", 7);
        assertThat(rig.send("other", List.of(message("a").build().from("p", 0))).duplicate())
                .isFalse();
        assertThat(rig.intake.mark(TOPIC, "p")).hasValue(7);
        assertThat(rig.intake.resetMark(TOPIC, "p").join()).isTrue();
        assertThat(rig.intake.mark(TOPIC, "p")).isEmpty();
        assertThat(send("a", 7).duplicate()).isFalse();
    }

    @Test
    void idsMustRiseWithinARequest() {
        assertThatThrownBy(() -> send("a", 3, 3)).hasMessageContaining("must rise");
        assertThat(rig.values()).isEmpty();
    }

    @Test
    void aRequestThatNamesItsPredecessorWaitsItsTurn() {
        Runnable second = () -> {
            Submission submission = rig.intake.begin(TOPIC, 1);
            submission.after(0);
            submission.add(message("second").build().from("p", 1));
            Rig.commit(submission);
        };
        assertConflict(second, -1);
        assertThat(send("first", 0).duplicate()).isFalse();
        second.run();
        assertThat(rig.values()).containsExactly("first", "second");
    }

    @Test
    void theMarksOfUnnamedProducersExpireAndNoOthers() {
        send("named", 0);
        assertThat(List.of(inSession().duplicate(), inSession().duplicate())).containsExactly(false, true);
        Marks.Producer session = new Marks.Producer(TOPIC, "s", true);
        rig.pass(Duration.ofHours(23).toMillis());
        rig.tidy();
        assertThat(rig.store.marks().mark(session)).isPresent();
        rig.pass(Duration.ofHours(2).toMillis());
        rig.tidy();
        assertThat(rig.store.marks().mark(session)).isEmpty();
        assertThat(rig.intake.mark(TOPIC, "p")).isPresent();
    }

    private Receipt inSession() {
        Submission submission = rig.intake.begin(TOPIC, 1);
        submission.inSession("s", 0);
        submission.add(message("unnamed").build());
        return Rig.commit(submission);
    }

    private Receipt send(String value, long... ids) {
        return rig.send(
                TOPIC,
                LongStream.of(ids)
                        .mapToObj(id -> message(value).build().from("p", id))
                        .toList());
    }

    private static void assertConflict(Runnable send, long mark) {
        assertThatThrownBy(send::run)
                .isInstanceOfSatisfying(
                        SequenceConflict.class,
                        conflict -> assertThat(conflict.mark()).isEqualTo(mark));
    }
}
