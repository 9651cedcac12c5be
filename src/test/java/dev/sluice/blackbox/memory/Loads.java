package dev.sluice.blackbox.memory;

import static dev.sluice.blackbox.memory.Clients.repeat;
import static dev.sluice.blackbox.memory.Clients.untilAccepted;
import static dev.sluice.testing.Harness.rounds;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.AgentProcess.Response;
import dev.sluice.testing.KafkaFetches;
import dev.sluice.testing.KafkaWire;
import dev.sluice.testing.Ports;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.CompressionType;
import org.apache.kafka.common.record.MemoryRecords;
import org.apache.kafka.common.record.SimpleRecord;

/**
 * The largest loads that the limits allow. Each client retries what the agent turns away, and must succeed in the end.
 */
final class Loads {
    enum Load {
        LARGE_MESSAGES,
        FULL_REQUEST_OF_LINES,
        FULL_REQUEST_OF_JSON,
        COMPRESSED_REQUEST,
        FULL_KAFKA_REQUEST,
        MANY_SENDERS,
        MANY_KEYS,
        MANY_DUE_TIMES,
        MANY_TOPICS,
        LARGE_ROWS,
        LOOKUPS,
        QUERIES,
        MIRROR,
        MANY_MQTT_CLIENTS,
        LARGE_MQTT_MESSAGES,
        STALLED_CONSUMERS,
        STALLED_READERS,
        STALLED_WATCHERS,
        STALLED_SENDERS
    }

    /** These need a third of the agent's memory, which the other loads together may leave no room for. */
    static final Set<Load> LARGEST_REQUESTS = EnumSet.of(
            Load.FULL_REQUEST_OF_LINES,
            Load.FULL_REQUEST_OF_JSON,
            Load.COMPRESSED_REQUEST,
            Load.FULL_KAFKA_REQUEST,
            Load.MANY_KEYS,
            Load.MANY_DUE_TIMES);

    /** Ends a load whose request has not been accepted, after {@link #giveUp}. */
    static final class GaveUp extends Error {}

    private static final int ROWS = 3;

    private final AgentProcess agent;
    private final MirrorLoad mirror;
    private final MqttLoads mqtt;
    private final String bulkTopic;
    private final int requestBytes;
    private final int messageBytes;
    private final List<byte[]> rowValues = new ArrayList<>();
    private volatile boolean givesUp;

    Loads(AgentProcess agent, MirrorLoad mirror, String bulkTopic, int requestBytes, int messageBytes) {
        this.mirror = mirror;
        this.agent = agent;
        this.bulkTopic = bulkTopic;
        this.requestBytes = requestBytes;
        this.messageBytes = messageBytes;
        this.mqtt = new MqttLoads(agent, scaled(5_000), messageBytes);
    }

    /** Sets whether a load ends instead of making a further attempt. */
    void giveUp(boolean value) {
        givesUp = value;
    }

    private void checkNotGivingUp() {
        if (givesUp) {
            throw new GaveUp();
        }
    }

    /** Returns the part of a default agent's limit that this agent has. */
    private int scaled(int limit) {
        return limit / (32 * 1024 * 1024 / requestBytes);
    }

    static List<String> settings() {
        List<String> lines = new ArrayList<>(List.of(
                "sluice.cluster.offline.servers=127.0.0.1:" + Ports.take(1),
                "sluice.topic.log.clusters=none",
                "sluice.topic.large.clusters=none",
                "sluice.table.rows.topic=rows",
                "sluice.table.keys.topic=keys",
                "sluice.table.keys.indexes=/n",
                "sluice.table.keys-again.topic=keys"));
        for (String topic : List.of("rows", "keys", "later")) {
            lines.add("sluice.topic." + topic + ".clusters=none");
            lines.add("sluice.topic." + topic + ".local-retention=1s");
        }
        lines.addAll(MqttLoads.SETTINGS);
        return lines;
    }

    /** Stores what the readers read. */
    void prepare(Random random) {
        for (int row = 0; row < ROWS; row++) {
            // As JSON, the zeros take six times their size.
            rowValues.add(row == 0 ? new byte[messageBytes] : Payloads.binary(messageBytes, random));
            post("topics/rows?key=k" + row, rowValues.get(row));
        }
        post("topics/log?split=lines", Payloads.lines(2 << 20, 200, random));

        sendKeys(20_000);
    }

    void run(Load load, StalledClients stalled, Random random) {
        String bulk = "topics/" + bulkTopic;
        switch (load) {
            case LARGE_MESSAGES -> {
                byte[] value = Payloads.binary(messageBytes, random);
                repeat(rounds(4, 20), i -> post(bulk, value));
            }
            case FULL_REQUEST_OF_LINES ->
                post(bulk + "?split=lines", Payloads.lines(requestBytes, 1 << (8 + random.nextInt(14)), random));
            case FULL_REQUEST_OF_JSON -> {
                String object = "{\"value\":\"" + new String(Payloads.text(messageBytes - 12, random), UTF_8) + "\"}";
                post(
                        bulk + "/messages",
                        object.repeat(requestBytes / messageBytes).getBytes(UTF_8));
            }
            case COMPRESSED_REQUEST -> {
                String coding = random.nextBoolean() ? "gzip" : "zstd";
                byte[] body = Payloads.compress(coding, Payloads.lines(requestBytes - (64 << 10), 4_000, random));
                post(bulk + "?split=lines", body, "Content-Encoding", coding);
            }
            case FULL_KAFKA_REQUEST -> produceLargeRecords(random);
            case MANY_SENDERS -> {
                byte[] body = Payloads.lines(requestBytes / 128, 1_000, random);
                repeat(scaled(rounds(100, 400)), i -> post(bulk + "?split=lines", body));
            }
            case MANY_KEYS -> sendKeys(Math.min(requestBytes / 34, rounds(250_000, 1_000_000)));
            case MANY_DUE_TIMES ->
                post(
                        "topics/later/messages",
                        objects(
                                Math.min(100_000, requestBytes / 320),
                                i -> "{\"value\":1,\"deliverAfter\":\"" + (i + 1) + "ms\"}"));
            case MANY_TOPICS -> describeManyTopics(stalled);
            case LARGE_ROWS -> repeat(rounds(12, 64), this::readOrWriteRow);
            case LOOKUPS -> {
                byte[] keys = objects(100_000, i -> i + "\n");
                repeat(
                        rounds(2, 8),
                        i -> assertThat(post("tables/keys/lookup", keys)
                                        .text()
                                        .lines()
                                        .count())
                                .isGreaterThanOrEqualTo(20_000));
            }
            case QUERIES -> {
                stalled.http(scaled(rounds(20, 100)), StalledClients.get("/v1/tables/keys/keys?where=/n%3E=0"));
                repeat(rounds(4, 12), this::query);
            }
            case MIRROR -> mirror.run(agent, random);
            case MANY_MQTT_CLIENTS -> mqtt.connectMany();
            case LARGE_MQTT_MESSAGES -> mqtt.publishToStalledSubscribers(stalled, random);
            case STALLED_CONSUMERS -> {
                stalled.kafka(scaled(rounds(50, 300)), KafkaFetches.fetch("log", 0), KafkaFetches.VERSION, 50);
                // Sent only now, because a full store evicts a retained message.
                long position = post("topics/large", rowValues.get(1)).json().number("firstPosition");
                stalled.kafka(rounds(2, 10), KafkaFetches.fetch("large", position), KafkaFetches.VERSION, 2);
                for (int i = 0; i < scaled(rounds(10, 100)); i++) {
                    stalled.http(1, StalledClients.get("/v1/topics/log/messages?follow&subscription=stalled-" + i));
                }
            }
            case STALLED_READERS -> {
                stalled.http(scaled(rounds(10, 40)), StalledClients.get("/v1/tables/rows/keys"));
                stalled.http(scaled(rounds(100, 400)), StalledClients.get("/v1/topics/log/messages"));
                stalled.http(20, StalledClients.get("/q/openapi").repeat(2_000));
            }
            case STALLED_WATCHERS -> {
                stalled.http(scaled(rounds(200, 900)), StalledClients.get("/v1/tables/keys/keys?watch"));
                stalled.http(scaled(rounds(5, 20)), StalledClients.get("/v1/tables/rows/keys?watch"));
            }
            case STALLED_SENDERS -> {
                stalled.http(rounds(1, 5), StalledClients.post("/v1/" + bulk, requestBytes, 100_000));
                stalled.http(scaled(rounds(8, 40)), StalledClients.post("/v1/" + bulk, 1 << 20, 100_000));
                stalled.http(scaled(200), StalledClients.post("/v1/" + bulk, 64 << 10, 60_000));
                stalled.http(scaled(200), "GET /v1/topics/" + "x".repeat(60_000));
                stalled.kafka(
                        rounds(8, 40),
                        ByteBuffer.allocate(100_000).putInt(1 << 20).array());
            }
        }
    }

    private void sendKeys(int count) {
        post("topics/keys/messages", objects(count, i -> "{\"key\":\"" + i + "\",\"value\":{\"n\":" + i % 100 + "}}"));
    }

    /** Each of these queries matches a tenth of the keys. */
    private void query(int client) {
        String query = List.of(
                        "keys/keys?where=/n%3C10",
                        "keys/keys?where=/n%3E=90&order=/n&descending", "keys-again/keys?where=/n%3C10")
                .get(client % 3);
        assertThat(get("tables/" + query).text().lines().count()).isGreaterThanOrEqualTo(2_000);
        assertThat(get("tables/rows/count?where=/n=1").json().number("count")).isZero();
    }

    private void readOrWriteRow(int client) {
        int row = client % ROWS;
        switch (client / ROWS % 4) {
            case 0 -> post("topics/rows?key=k" + row, rowValues.get(row));
            case 1 ->
                assertThat(Arrays.equals(
                                get("tables/rows/keys/k" + row + "?metadata")
                                        .json()
                                        .bytes("value"),
                                rowValues.get(row)))
                        .isTrue();
            default ->
                assertThat(Arrays.equals(
                                get("tables/rows/keys/k" + row).response().body(), rowValues.get(row)))
                        .isTrue();
        }
    }

    private void produceLargeRecords(Random random) {
        SimpleRecord[] records = Stream.generate(
                        () -> new SimpleRecord(Payloads.binary(messageBytes - (64 << 10), random)))
                .limit(requestBytes / messageBytes)
                .toArray(SimpleRecord[]::new);
        CompressionType codec = CompressionType.values()[random.nextInt(CompressionType.values().length)];
        produce(KafkaWire.produce(
                bulkTopic, MemoryRecords.withRecords(Compression.of(codec).build(), records)));
    }

    private void describeManyTopics(StalledClients stalled) {
        // A few are left for the other loads.
        int topics = scaled(20_000) - 100;
        Header[] offline = {new RecordHeader("sluice-clusters", "offline".getBytes(UTF_8))};
        MemoryRecords batch =
                MemoryRecords.withRecords(Compression.NONE, new SimpleRecord(-1, null, new byte[1], offline));
        for (int first = 0; first < topics; first += topics / 4) {
            ProduceRequestData request = KafkaWire.produce("sensor-" + first, batch);
            IntStream.range(first + 1, first + topics / 4)
                    .forEach(i -> KafkaWire.addPartition(request, "sensor-" + i, 0, batch));
            produce(request);
        }
        stalled.kafka(rounds(4, 20), new MetadataRequestData().setTopics(null), 12, 1);
        stalled.http(scaled(rounds(4, 20)), StalledClients.get("/v1/status"));
        stalled.http(scaled(rounds(20, 200)), StalledClients.post("/v1/flush", 0, 0));
        repeat(
                rounds(2, 8),
                i -> assertThat(get("status").json().object("topics").names()).hasSizeGreaterThan(topics));
    }

    private void produce(ProduceRequestData request) {
        untilAccepted(agent, () -> {
            checkNotGivingUp();
            try (KafkaWire wire = new KafkaWire(agent.kafkaPort)) {
                Errors error = wire.error(request);
                assertThat(error).isIn(Errors.NONE, Errors.NOT_ENOUGH_REPLICAS);
                error.maybeThrow();
                return error;
            }
        });
    }

    private Response get(String path) {
        return request("GET", path, new byte[0]);
    }

    private Response post(String path, byte[] body, String... headers) {
        return request("POST", path, body, headers);
    }

    private Response request(String method, String path, byte[] body, String... headers) {
        return untilAccepted(agent, () -> {
            checkNotGivingUp();
            Response answer = agent.request(method, "/v1/" + path, body, headers);
            assertThat(answer.status()).as(answer::text).isIn(200, 503);
            if (answer.status() == 503) {
                throw new IOException(answer.text());
            }
            return answer;
        });
    }

    private static byte[] objects(int count, IntFunction<String> text) {
        return IntStream.range(0, count)
                .mapToObj(text)
                .collect(Collectors.joining())
                .getBytes(UTF_8);
    }
}
