package dev.sluice.table.decode;

import static dev.sluice.testing.Harness.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.Message;
import dev.sluice.store.StoreFixture;
import dev.sluice.table.Freshness.State;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A registry that is set up anew while the agent runs, and gives its ids to other schemas. */
class ReplacedRegistryTest {
    private static final String PRICE = """
            {"type": "record", "name": "P", "fields": [{"name": "price", "type": "int"}]}""";
    private static final long MINUTE = 60_000;

    @TempDir
    Path folder;

    private SchemaRegistry registry;
    private StoreFixture fixture;
    private String configuration;

    @BeforeEach
    void decodeOneRow() throws Exception {
        registry = new SchemaRegistry(false);
        registry.registerAvro(PRICE);
        configuration = StoreFixture.A_AND_B + """
                sluice.schema-registry.url=%s
                sluice.topic.t.clusters=a
                sluice.topic.idle.clusters=a
                sluice.table.t.topic=t
                sluice.table.t.decode=value
                sluice.table.idle.topic=idle
                sluice.table.idle.decode=value
                """.formatted(registry.url());
        fixture = new StoreFixture(folder, configuration);
        assertThat(send("t", 1, 2)).isEqualTo(State.LIVE);
    }

    @AfterEach
    void close() {
        fixture.close();
        registry.close();
    }

    @Test
    void aMessageWithTrailingBytesMakesTheNextReadStale() {
        replaceRegistry();
        assertThat(send("t", 1, 2, 2)).isEqualTo(State.STALE);
    }

    @Test
    void aUseAfterALongPauseMakesTheNextReadStaleAndLeavesAConfirmedTableLive() {
        send("idle", 1, 2);
        confirmSchema();
        fixture.advanceTime(61 * MINUTE);
        replaceRegistry();
        assertThat(send("t", 1, 4)).isEqualTo(State.STALE);
        assertThat(state("idle")).isEqualTo(State.LIVE);
        assertThat(send("idle", 1, 4))
                .as("its producer may have cached the old id")
                .isEqualTo(State.STALE);
    }

    @Test
    void aSchemaInUseIsCheckedAfterAMinute() {
        confirmSchema();
        replaceRegistry();
        fixture.advanceTime(MINUTE);
        send("t", 1, 4);
        eventually(() -> assertThat(state("t")).isEqualTo(State.STALE));
    }

    @Test
    void aNewIdCausesACheckOfTheOthers() {
        fixture.advanceTime(MINUTE / 2);
        replaceRegistry();
        send("idle", registry.registerAvro(PRICE), 2);
        eventually(() -> assertThat(state("t")).isEqualTo(State.STALE));
    }

    @Test
    void rowsThatWereDecodedOfflineAreStaleAfterARestartWithoutAnyNewMessage() {
        confirmSchema();
        replaceRegistry();
        registry.unavailable = true;
        fixture.advanceTime(61 * MINUTE);
        assertThat(send("t", 1, 4)).isEqualTo(State.LIVE);
        fixture.tables.save();
        fixture.crash(configuration);
        assertThat(state("t")).isEqualTo(State.LIVE);
        fixture.close();

        registry.unavailable = false;
        fixture.open(configuration);
        eventually(() -> assertThat(state("t")).isEqualTo(State.STALE));
    }

    @Test
    void theChecksOfADayKeepToTheirAllowance() {
        int large = registry.registerAvro(PRICE.replace("\"P\"", "\"P\", \"doc\": \"" + "d".repeat(50_000) + "\""));
        for (int hour = 0; hour < 24; hour++) {
            send("t", large, 2, 2);
            fixture.advanceTime(60 * MINUTE);
        }
        assertThat(fixture.registryTraffic.get("a").received()).isBetween(200_000L, 750_000L);
    }

    /** A message that does not match causes a check, for which the read waits. */
    private void confirmSchema() {
        assertThat(send("t", 1, 2, 2)).isEqualTo(State.LIVE);
    }

    private void replaceRegistry() {
        registry.wipe();
        registry.registerAvro(PRICE.replace("price", "stock"));
    }

    private State send(String topic, int schemaId, int... payload) {
        ByteBuffer value = ByteBuffer.allocate(5 + payload.length).put((byte) 0).putInt(schemaId);
        IntStream.of(payload).forEach(next -> value.put((byte) next));
        fixture.send(
                topic, List.of(Message.builder().key("tea").value(value.array()).build()));
        return state(topic);
    }

    private State state(String table) {
        return fixture.table(table).catchUp().join().state();
    }
}
