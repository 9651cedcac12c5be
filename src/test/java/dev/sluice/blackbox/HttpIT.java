package dev.sluice.blackbox;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.unique;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.MessageCodec;
import dev.sluice.message.internal.RawMessageBuilder;
import dev.sluice.message.internal.WireFormat;
import dev.sluice.message.internal.text.Urls;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.AgentProcess.Response;
import dev.sluice.testing.Ports;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.Socket;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HttpIT {
    private static AgentProcess agent;

    @BeforeAll
    static void start() {
        agent = new AgentProcess(
                        "sluice.cluster.cloud.servers=127.0.0.1:" + Ports.take(1),
                        "sluice.table.keys.topic=keys",
                        "sluice.table.scan.topic=scan")
                .start();
        agent.post("/v1/clusters/cloud/pause", "");
    }

    @AfterAll
    static void stop() throws IOException {
        agent.close();
    }

    @Test
    void aBodyIsOneMessageByteForByte() {
        byte[] body = {(byte) 0xEF, (byte) 0xBB, (byte) 0xBF, 0, '\r', '\n', -1};
        Json answer = agent.request("POST", "/v1/topics/whole?key=a+b%2B;&property=p:1", body)
                .json();
        assertThat(List.of(answer.number("accepted"), answer.number("duplicates"), answer.number("lastPosition")))
                .containsExactly(1L, 0L, 0L);
        Json stored = agent.stored("whole").get(0);
        assertThat(stored.bytes("value")).isEqualTo(body);
        assertThat(stored.text("key")).isEqualTo("a b+;");
        assertThat(stored.number("eventTime")).isEqualTo(answer.number("time"));
    }

    @Test
    void linesAndObjectsComeInEveryForm() {
        agent.send("forms?split=lines", "\uFEFF1\r\n\r\n2\n3");
        agent.send("forms/messages", "{\"value\":4}");
        agent.send("forms/messages?key=k", "[{\"value\":\"5\"},\n{\"value\":{ \"n\":6.0 },\"key\":\"own\"}]");
        assertThat(agent.send("forms?split=lines", "\n").number("accepted")).isZero();
        assertThat(agent.stored("forms"))
                .extracting(message -> message.text("key") + ":" + message.text("value"))
                .containsExactly(":1", ":2", ":3", ":4", "k:5", "own:{ \"n\":6.0 }");
    }

    @Test
    void plainRecordsGetTheirKeysFromAField() {
        agent.send("records?split=array&keyField=id", "[\r\n  {\r\n    \"id\": \"007\"\r\n  },\r\n  {\"id\":8}\r\n]");
        agent.send("records?split=lines&keyField=/at/id", "{\"at\":{\"id\":9}}\n");
        agent.send("records?keyField=id&eventTime=2027-01-31T09:00:00+0100", "{\"id\":10}");
        assertThat(agent.stored("records"))
                .extracting(message -> message.text("key") + " " + message.text("value"))
                .containsExactly("007 {\"id\":\"007\"}", "8 {\"id\":8}", "9 {\"at\":{\"id\":9}}", "10 {\"id\":10}");
        assertThat(agent.stored("records").get(3).number("eventTime")).isEqualTo(1_801_382_400_000L);
    }

    @Test
    void aBinaryBatchWithADueTimeInSecondsIsRefused() {
        ByteWriter batch = new ByteWriter().fixed(1, 1);
        MessageCodec.write(new RawMessageBuilder().deliverAt(1_801_382_400).build(), batch);
        assertThat(agent.request(
                                "POST",
                                "/v1/topics/seconds/messages",
                                batch.toArray(),
                                "Content-Type",
                                WireFormat.MEDIA_TYPE)
                        .text())
                .contains("400", "looks like epoch seconds");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ?clusters=nowhere                     | v                              | 400 | the known ones are cloud
            ?clusters=cloud&disableReplication    | v                              | 400 | contradicts
            ?deliverAt=1&deliverAfter=1s          | v                              | 400 | contradicts
            ?kee=1                                | v                              | 400 | kee: unknown field
            ?key=1&key=2                          | v                              | 400 | given twice
            ?split=words                          | v                              | 400 | split=lines
            ?split=array&keyField=id              | [{"id":1},{"di":2}]            | 400 | line 1: there is no text or number
            ?split=array                          | [1,2                           | 400 | not JSON
            ?keyField=id&key=k                    | {"id":1}                       | 400 | contradicts key
            ?deliverAt=1801382400                 | v                              | 400 | looks like epoch seconds
            /messages                             | {"value":1,"eventTime":1801382400.5} | 400 | looks like epoch seconds
            /messages                             | [{"id":1}]                     | 400 | split=array
            ?sequenceId=1                         | v                              | 400 | go together
            ?property=nocolon                     | v                              | 400 | name:value
            %20x                                  | v                              | 400 | is not a name
            /messages                             | {"value":1} {"value":1,"x":1}  | 400 | line 1: x: unknown field
            /messages                             | {"value":1} {"val              | 400 | not JSON
            /messages?producer=p                  | {"value":1,"sequenceId":2} {"value":1,"sequenceId":2} | 400 | must rise
            /massages                             | v                              | 404 | there is nothing at
            """)
    void badInputIsRefusedWithItsCauseAndStoresNothing(String suffix, String body, int status, String cause) {
        String topic = unique("bad");
        Response answer = agent.post("/v1/topics/" + topic + suffix, body);
        assertThat(answer.status()).isEqualTo(status);
        assertThat(answer.response().headers().firstValue("Content-Type")).contains("application/problem+json");
        assertThat(answer.json().text("detail")).contains(cause);
        assertThat(agent.status().object("topics").names()).doesNotContain(topic);
    }

    @Test
    void inputOverALimitIsRefusedAndInputAtTheLimitIsAccepted() throws IOException {
        assertThat(agent.request("POST", "/v1/topics/limits", new byte[8 << 20]).status())
                .isEqualTo(200);
        assertThat(agent.request("POST", "/v1/topics/limits", new byte[(8 << 20) + 1])
                        .text())
                .contains("413", "max-message-size");
        assertThat(agent.post("/v1/topics/limits/messages", "{\"value\":" + "[".repeat(5_000))
                        .text())
                .contains("400", "nesting depth");
        assertThat(raw("POST /v1/topics/limits HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999\r\n\r\n"))
                .contains("413", "at most");
        String chunk = "100000\r\n" + "x\n".repeat(1 << 19) + "\r\n";
        String chunked =
                "POST /v1/topics/limits?split=lines HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n";
        assertThat(raw(chunked + chunk + "0\r\n\r\n")).contains("\"accepted\":524288");
        assertThat(raw(chunked + chunk.repeat(33) + "0\r\n\r\n")).contains("413");
        assertThat(agent.request(
                                "POST",
                                "/v1/topics/limits/messages",
                                new byte[] {1, 1, 9},
                                "Content-Type",
                                "application/vnd.sluice.batch")
                        .text())
                .contains("400", "cut short");
        assertThat(agent.get("/v1/topics/limits").json().number("stored")).isEqualTo(524_289);
    }

    @Test
    void sendersThatDisconnectInMidBodyStoreNothingAndLeakNoMemory() throws IOException {
        for (int i = 0; i < 5; i++) {
            try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), agent.port)) {
                socket.getOutputStream()
                        .write(
                                "POST /v1/topics/vanish HTTP/1.1\r\nHost: localhost\r\nContent-Length: 30000000\r\n\r\nhalf"
                                        .getBytes(UTF_8));
            }
        }
        assertThat(agent.send("vanish?split=lines", ("x".repeat(99) + "\n").repeat(200_000))
                        .number("firstPosition"))
                .isZero();
    }

    @Test
    void aRequestPipelinedBehindARefusedOneIsNotStored() throws IOException {
        String request =
                "POST /v1/topics/pipelined?producer=p&sequenceId=%d%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1\r\n\r\nv";
        assertThat(raw(request.formatted(0, "") + request.formatted(1, "&clusters=nowhere") + request.formatted(2, "")))
                .containsSubsequence("200 OK", "400 Bad");
        assertThat(agent.get("/v1/topics/pipelined/producers/p").json().number("mark"))
                .isZero();

        Response early = agent.post("/v1/topics/pipelined?producer=p&sequenceId=2&previousSequenceId=1", "v");
        assertThat(List.of((long) early.status(), early.json().number("mark"))).containsExactly(409L, 0L);
        assertThat(agent.send("pipelined?producer=p&sequenceId=1", "v").number("accepted"))
                .isEqualTo(1);
    }

    @Test
    void readsStartAnywhereAndCanFollow() throws IOException {
        agent.send("read?split=lines", "0\n1\n2\n3");
        assertThat(agent.get("/v1/topics/read/messages?from=1&limit=2").lines())
                .extracting(line -> line.text("value"))
                .containsExactly("1", "2");
        assertThat(agent.get("/v1/topics/read/messages?from=latest").text()).isEmpty();
        assertThat(agent.get("/v1/topics/read/messages?from=9").status()).isEqualTo(400);
        try (BufferedReader follower = new BufferedReader(new InputStreamReader(
                agent.client().stream("GET", "/v1/topics/read/messages?from=latest&follow=true&limit=2"), UTF_8))) {
            agent.send("read", "4");
            assertThat(follower.readLine()).contains("\"position\":4");
            agent.send("read?deliverAfter=100ms", "5");
            assertThat(follower.readLine()).contains("\"value\":\"5\"");
            assertThat(follower.readLine()).isNull();
        }
    }

    @Test
    void aTableHoldsTheLatestValueOfAnyKey() {
        for (String key : List.of("plain", "a/b//c", "..", "a b+c%?#", "ключ", "")) {
            String path = "/v1/tables/keys/keys/" + Urls.escape(key);
            agent.send("keys?split=lines&key=" + Urls.escape(key), "old\nnew " + key);
            assertThat(agent.get(path).text()).isEqualTo("new " + key);
        }
        assertThat(agent.get("/v1/tables/keys/keys/a/b//c").status()).isEqualTo(200);
        agent.send(
                "keys/messages",
                "{\"key\":\"plain\",\"value\":null} {\"key\":\"..\",\"value\":\"\"} {\"value\":\"keyless\"} {\"keyBase64\":\"/w==\",\"value\":1}");
        assertThat(agent.get("/v1/tables/keys/keys/plain").status()).isEqualTo(404);
        assertThat(agent.get("/v1/tables/keys/keys/%FF").text()).isEqualTo("1");
        assertThat(agent.get("/v1/tables/keys/keys").lines()).hasSize(5);
        assertThat(agent.get("/v1/tables/nope/keys/k").text()).contains("404", "the known ones are keys, scan");
    }

    @Test
    void scansGoInKeyOrderThroughAnyNumberOfRows() {
        List<String> keys =
                IntStream.range(0, 5_000).mapToObj("k%04d"::formatted).toList();
        agent.send(
                "scan/messages",
                keys.stream()
                        .map(key -> "{\"key\":\"" + key + "\",\"value\":1}")
                        .collect(Collectors.joining()));
        assertThat(scan("")).isEqualTo(keys);
        assertThat(scan("?prefix=k001&after=k0016&limit=2")).containsExactly("k0017", "k0018");
        assertThat(scan("?prefix=k499&after=a")).hasSize(10);
        assertThat(scan("?prefix=k0&after=z")).isEmpty();
    }

    @Test
    void delayedMessagesCanBeListedAndCancelledForGood() throws IOException {
        try (AgentProcess own = new AgentProcess("sluice.table.t.topic=t").start()) {
            List<?> ids = own.send("t/messages?key=k", """
                    {"value":"late","deliverAfter":"2h"} {"value":"now"} {"value":"a","deliverAfter":"1h"} {"value":"b","deliverAfter":"1h"}""").list("delayedIds");
            assertThat(ids.get(1)).isEqualTo(Json.NULL);
            assertThat(own.delete("/v1/delayed/" + ids.get(2)).json().flag("cancelled"))
                    .isTrue();
            long due = System.currentTimeMillis() + 1_000;
            Object soon = own.send("t?key=k&deliverAt=" + due, "soon")
                    .list("delayedIds")
                    .get(0);

            own.kill().start();
            eventually(() -> assertThat(own.get("/v1/tables/t/keys/k").text()).isEqualTo("soon"));
            assertThat(System.currentTimeMillis()).isGreaterThanOrEqualTo(due);
            assertThat(own.delete("/v1/delayed/" + soon).text()).contains("404", "\"cancelled\":false");
            assertThat(own.get("/v1/delayed").lines())
                    .extracting(line -> line.text("id") + line.text("value"))
                    .containsExactly(ids.get(3) + "b", ids.get(0) + "late");
            assertThat(own.status().number("delayed")).isEqualTo(2);
        }
    }

    @Test
    void aRetryIsADuplicateAcrossACrashAndAFullStoreSaysToRetry() throws IOException {
        try (AgentProcess own = new AgentProcess("sluice.store.max-size=1M").start()) {
            own.send("t?producer=p&sequenceId=5&split=lines", "a\nb");
            own.kill().start();
            assertThat(own.send("t?producer=p&sequenceId=5&split=lines", "a\nb").number("duplicates"))
                    .isEqualTo(2);
            assertThat(own.post("/v1/topics/t?producer=p&sequenceId=5&split=lines", "a\nc")
                            .text())
                    .contains("409", "\"mark\":6");
            assertThat(own.delete("/v1/topics/t/producers/p").json().flag("reset"))
                    .isTrue();

            Response refused = IntStream.range(0, 20)
                    .mapToObj(i -> own.post("/v1/topics/t", ConnectorSuite.noise(200_000, i)))
                    .filter(answer -> answer.status() != 200)
                    .findFirst()
                    .orElseThrow();
            assertThat(refused.status()).isEqualTo(503);
            assertThat(refused.response().headers().firstValue("Retry-After")).isPresent();
        }
    }

    @Test
    void webPagesAndClientsWithoutTheTokenAreRefused() throws IOException {
        assertThat(agent.request("POST", "/v1/topics/page", new byte[1], "Origin", "http://page.example")
                        .status())
                .isEqualTo(403);
        assertThat(raw("GET /v1/status HTTP/1.1\r\nHost: page.example\r\nConnection: close\r\n\r\n"))
                .contains("403");
        try (AgentProcess own = new AgentProcess("sluice.token=secret").start()) {
            assertThat(own.get("/v1/status").status()).isEqualTo(401);
            assertThat(own.request("GET", "/v1/status", new byte[0], "Authorization", "Bearer secret")
                            .status())
                    .isEqualTo(200);
            assertThat(own.cli("send", "t", "v").exit()).isZero();
        }
    }

    private static List<String> scan(String query) {
        return agent.get("/v1/tables/scan/keys" + query).lines().stream()
                .map(row -> row.text("key"))
                .toList();
    }

    /** Sends the bytes, and returns all that the agent sends until it closes the connection. */
    private static String raw(String request) throws IOException {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), agent.port)) {
            socket.setSoTimeout(60_000);
            socket.getOutputStream().write(request.getBytes(UTF_8));
            return new String(socket.getInputStream().readAllBytes(), UTF_8);
        }
    }
}
