package dev.sluice.store;

import static dev.sluice.store.StoreFixture.TOPIC;
import static dev.sluice.store.StoreFixture.message;
import static dev.sluice.store.StoreFixture.sequenced;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.Message;
import dev.sluice.store.log.DeadLetterStore;
import dev.sluice.store.log.LaneCounter;
import dev.sluice.store.log.TopicState;
import dev.sluice.testing.Harness;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Stores as each released format wrote them. They must open whole for ever, so they are never written again. */
class FormatTest {
    private Path folder;

    @BeforeEach
    void copyFormatOne(@TempDir Path parent) throws IOException {
        StoreFixture.loadNativeLibraries();
        folder = parent.resolve("store");
        Harness.copy(Path.of("src/test/resources/format-1"), folder);
    }

    @Test
    void aStoreOfFormatOneOpensWhole() {
        assertOpensWhole();
    }

    @Test
    void anUpgradeThatStoppedAfterItsFirstStepIsFinished() throws IOException {
        Files.writeString(folder.resolve("FORMAT"), "2\n2\n");
        assertOpensWhole();
    }

    @Test
    void aStoreOfFormatOneIsUpgradedByARepairToo() throws IOException {
        Files.delete(folder.resolve("db/CURRENT"));
        assertOpensWhole();
    }

    @Test
    void commandsReadFormatOneWithoutChangingIt() throws IOException {
        Map<Path, String> before = Harness.contents(folder);
        try (OfflineStore store = OfflineStore.open(folder)) {
            assertThat(store.formatVersion()).isOne();
            assertThat(store.verify()).isEmpty();
            assertThat(store.topics()).singleElement().returns(2_004L, TopicState::stored);
        }
        assertThat(StoreFixture.export(folder))
                .hasSize(2_007)
                .filteredOn(line -> line.contains("\"pending\":[\"a\",\"b\"]"))
                .hasSize(2_002);
        assertThat(Harness.contents(folder)).isEqualTo(before);
    }

    private void assertOpensWhole() {
        try (StoreFixture fixture = new StoreFixture(folder, StoreFixture.A_AND_B + "sluice.table.latest.topic=t")) {
            List<String> values = fixture.values();
            assertThat(values)
                    .hasSize(2_004)
                    .startsWith("unbound", "keyed", "for b", "local", "reading 0")
                    .endsWith("reading 1999");
            assertThat(List.of(
                            fixture.lane("a").pending(),
                            fixture.lane("a").count(LaneCounter.DELIVERED),
                            fixture.lane("b").pending()))
                    .containsExactly(2_000L, 1L, 2_003L);

            Message row = fixture.table("latest").get("k".getBytes(UTF_8));
            assertThat(List.of(row.getText(), row.getProperty("p"), row.getEventTime()))
                    .containsExactly("keyed", "1", 5L);

            List<DeadLetterStore.DeadLetter> letters = new ArrayList<>();
            fixture.store.deadLetters().scan("a", fixture.store.topic(TOPIC), 0, 10, letters::add);
            assertThat(letters)
                    .singleElement()
                    .extracting(deadLetter ->
                            deadLetter.reason() + deadLetter.message().getText())
                    .isEqualTo("too large: keyed");

            assertThat(fixture.send(TOPIC, List.of(sequenced(message("unbound"), "p", 7)))
                            .duplicate())
                    .isTrue();
            fixture.advanceTime(7_200_000);
            assertThat(fixture.values()).endsWith("at", "after");
        }
        assertThat(folder.resolve("FORMAT")).hasContent("2\n2\n");
    }
}
