package dev.sluice.blackbox.memory;

import static dev.sluice.testing.Harness.unchecked;
import static dev.sluice.testing.Harness.unique;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.Json;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.AgentProcess.Response;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Compressed requests and answers, and answers that are too large to be written at once. */
class CompressedHttpIT {
    private static AgentProcess agent;

    @BeforeAll
    static void start() {
        agent = new AgentProcess("sluice.table.rows.topic=rows").start();
    }

    @AfterAll
    static void stop() throws IOException {
        agent.close();
    }

    @ParameterizedTest
    @ValueSource(strings = {"gzip", "zstd"})
    void aCompressedBodyIsStoredLikeThePlainOne(String coding) {
        String topic = unique("lines");
        // Shippers append a member or frame for each of their chunks.
        byte[] twoParts = new ByteWriter()
                .raw(Payloads.compress(coding, "a\nb".getBytes(UTF_8)))
                .raw(Payloads.compress(coding, "c\nd\n".getBytes(UTF_8)))
                .toArray();
        assertThat(post(topic + "?split=lines", twoParts, coding).status()).isEqualTo(200);
        assertThat(agent.values(topic)).containsExactly("a", "bc", "d");
    }

    @ParameterizedTest
    @ValueSource(strings = {"gzip", "zstd"})
    void theLimitOfARequestAppliesToItsDecompressedSize(String coding) {
        String topic = unique("limit");
        String atLimit = ("x".repeat((1 << 20) - 1) + "\n").repeat(32);
        Response over =
                post(topic + "?split=lines", Payloads.compress(coding, (atLimit + "y").getBytes(UTF_8)), coding);
        assertThat(over.text()).contains("413", "33554432 bytes once it is decompressed");
        Response at = post(topic + "?split=lines", Payloads.compress(coding, atLimit.getBytes(UTF_8)), coding);
        assertThat(at.text()).contains("\"accepted\":32", "\"firstPosition\":0");
    }

    @ParameterizedTest
    @ValueSource(strings = {"gzip", "zstd"})
    void aDamagedBodyIsRefusedAndStoresNothing(String coding) {
        String topic = unique("damaged");
        byte[] whole = Payloads.compress(coding, Payloads.lines(200_000, 100, new Random(1)));
        byte[] plain = "plain text".getBytes(UTF_8);
        byte[] both = new ByteWriter().raw(whole).raw(plain).toArray();
        for (byte[] body : List.of(Arrays.copyOf(whole, whole.length - 5), plain, both)) {
            assertThat(post(topic + "?split=lines", body, coding).text()).contains("400", "not valid " + coding);
        }
        assertThat(agent.stored(topic)).isEmpty();
    }

    @Test
    void anUnknownCodingIsRefusedWithTheKnownOnes() {
        Response answer = post("t", new byte[1], "br");
        assertThat(answer.text()).contains("415", "'br'", "gzip, zstd");
        assertThat(answer.response().headers().firstValue("Accept-Encoding")).contains("gzip, zstd");
    }

    @Test
    void aRequestThatOutgrowsItsMemoryIsStoredWithItsOwnSequenceIds() {
        String property = new String(Payloads.text(40_000, new Random(2)), UTF_8);
        String query = "?split=lines&producer=p&sequenceId=10&property=p:" + property;
        agent.send("grown" + query, "v\n".repeat(1_000));
        assertThat(agent.get("/v1/topics/grown/producers/p").json().number("mark"))
                .isEqualTo(1_009);

        assertThat(agent.post("/v1/topics/huge" + query, "v\n".repeat(30_000)).text())
                .contains("413", "with their fields");
        assertThat(agent.stored("huge")).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"gzip,gzip", "'br, zstd;q=0.5',zstd", "'zstd, gzip',gzip", "'gzip;q=0, br',"})
    void largeAnswersAreCompressedForClientsThatAsk(String accepted, String expected) {
        String topic = unique("read");
        agent.send(topic + "?split=lines", "the oven is at 230 degrees\n".repeat(20_000));
        for (String path : List.of("/v1/topics/" + topic + "/messages", "/q/openapi")) {
            Response answer = agent.request("GET", path, new byte[0], "Accept-Encoding", accepted);
            assertThat(answer.response().headers().firstValue("Content-Encoding"))
                    .isEqualTo(Optional.ofNullable(expected));
            byte[] body = answer.response().body();
            assertThat(expected == null ? body : Payloads.decompress(expected, body))
                    .isEqualTo(agent.get(path).response().body());
        }
        assertThat(agent.request("GET", "/v1/topics/" + topic, new byte[0], "Accept-Encoding", accepted)
                        .json()
                        .number("stored"))
                .as("a small answer")
                .isEqualTo(20_000);
    }

    @Test
    void aLargeValueIsReadBackExactlyInEveryForm() {
        byte[] binary = new byte[1_000_001];
        new Random(3).nextBytes(binary);
        byte[] text = "\0\"é😀\n".repeat(100_000).getBytes(UTF_8);
        for (byte[] value : List.of(binary, text)) {
            agent.request("POST", "/v1/topics/rows?key=k", value);
            assertThat(agent.get("/v1/tables/rows/keys/k").response().body()).isEqualTo(value);
            assertThat(List.of(
                            agent.get("/v1/tables/rows/keys/k?metadata").json(),
                            agent.get("/v1/tables/rows/keys").json(),
                            agent.request(
                                            "POST",
                                            "/v1/tables/rows/lookup",
                                            Payloads.compress("gzip", "k".getBytes(UTF_8)),
                                            "Content-Encoding",
                                            "gzip")
                                    .json()))
                    .allSatisfy(row -> assertThat(row.bytes("value")).isEqualTo(value));
        }
    }

    @Test
    void aLongListOfDelayedIdsMatchesItsMessages() {
        Json answer = agent.send("later/messages", "{\"value\":1}{\"value\":2,\"deliverAfter\":\"1h\"}".repeat(3_000));
        List<?> ids = answer.list("delayedIds");
        assertThat(ids).hasSize(6_000);
        assertThat(IntStream.range(0, 3_000).mapToObj(i -> ids.get(2 * i))).allMatch(Json.NULL::equals);
        assertThat(IntStream.range(0, 3_000).mapToObj(i -> (String) ids.get(2 * i + 1)))
                .doesNotHaveDuplicates();
        assertThat(agent.delete("/v1/delayed/" + ids.get(5_999)).status()).isEqualTo(200);
    }

    @Test
    void pipelinedRequestsAreAnsweredInOrder() throws IOException {
        String host = " HTTP/1.1\r\nHost: localhost\r\n";
        String round = "POST /v1/topics/piped" + host + "Content-Length: 70000\r\n\r\n" + "x".repeat(70_000)
                + "GET /v1/topics/piped/messages?limit=1" + host + "\r\n"
                + "GET /q/health/live" + host + "\r\n"
                + "GET /v1/topics/piped" + host + "Content-Length: 70000\r\n\r\n" + "y".repeat(70_000);
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), agent.port)) {
            socket.setSoTimeout(60_000);
            byte[] requests =
                    (round.repeat(20) + "GET /v1/topics/none" + host + "Connection: close\r\n\r\n").getBytes(UTF_8);
            CompletableFuture<?> sent = CompletableFuture.supplyAsync(
                    () -> unchecked(() -> new ByteArrayInputStream(requests).transferTo(socket.getOutputStream())));
            String answers = new String(socket.getInputStream().readAllBytes(), UTF_8);
            sent.join();
            assertThat(Pattern.compile("HTTP/1.1 200").matcher(answers).results())
                    .hasSize(81);
            assertThat(Pattern.compile("\"nextPosition\":(\\d+)")
                            .matcher(answers)
                            .results()
                            .limit(20)
                            .map(found -> Integer.valueOf(found.group(1))))
                    .isEqualTo(IntStream.rangeClosed(1, 20).boxed().toList());
        }
    }

    private static Response post(String topicAndQuery, byte[] body, String coding) {
        return agent.request("POST", "/v1/topics/" + topicAndQuery, body, "Content-Encoding", coding);
    }
}
