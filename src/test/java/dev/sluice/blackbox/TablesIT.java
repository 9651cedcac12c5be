package dev.sluice.blackbox;

import static dev.sluice.testing.Harness.unchecked;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.internal.Json;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.AgentProcess.Response;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.URI;
import java.net.URLConnection;
import java.util.List;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntConsumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Local tables, through HTTP and the command line. */
class TablesIT {
    private static final String TABLE = "sluice.table.t.topic=in";
    private static final String PATH = "/v1/tables/t";

    @Test
    void rowsAreReadSinglyInBulkAndByRangeAlsoAfterAKill() throws Exception {
        try (AgentProcess agent = new AgentProcess(TABLE).start()) {
            agent.send("in/messages", """
                {"key":"a//b c","value":"1","properties":{"unit":"C"},"eventTime":5}
                {"key":"\u65e5\u672c","value":"2"}
                {"keyBase64":"/wA=","value":"3"}
                {"key":"a0","value":"4"}
                {"key":"gone","value":"5"}
                {"key":"gone","value":null}""");
            agent.kill().start();
            Response one = agent.get(PATH + "/keys/a//b%20c");
            assertThat(one.text()).isEqualTo("1");
            assertThat(one.response().headers().firstValue("sluice-table-state"))
                    .contains("live");
            Json row = agent.get(PATH + "/keys/a%2F%2Fb%20c?metadata").json();
            assertThat(List.of(row.object("properties").text("unit"), row.number("eventTime"), row.number("position")))
                    .containsExactly("C", 5L, 0L);
            assertThat(agent.get(PATH + "/keys/%FF%00").text()).isEqualTo("3");
            assertThat(agent.get(PATH + "/keys/gone").status()).isEqualTo(404);

            assertThat(values(agent.post(PATH + "/lookup", "\uFEFFa0\r\ngone\r\n\r\n\u65e5\u672c")))
                    .containsExactly("4", "2");
            assertThat(values(agent.post(PATH + "/lookup", " [\"a0\", \"a//b c\"]")))
                    .containsExactly("4", "1");
            assertThat(values(agent.post(PATH + "/lookup?base64", "/wA="))).containsExactly("3");
            assertThat(agent.post(PATH + "/lookup", "[\"a0\", ").status()).isEqualTo(400);
            assertThat(values(agent.get(PATH + "/keys?prefix=a"))).containsExactly("1", "4");
            assertThat(values(agent.get(PATH + "/keys?from=a0&before=%FF"))).containsExactly("4", "2");
            assertThat(values(agent.get(PATH + "/keys?after=a0&limit=1"))).containsExactly("2");
            assertThat(agent.get(PATH + "/count").json().number("count")).isEqualTo(4);

            assertThat(agent.cli("table", "list").out()).containsPattern("t +in +\\(local\\) +live");
            assertThat(agent.cli("table", "count", "t", "--prefix", "a").out()).isEqualTo("2\n");
            assertThat(agent.cli("table", "get", "t", "a0", "gone", "\u65e5\u672c"))
                    .extracting(AgentProcess.CommandResult::exit, AgentProcess.CommandResult::out)
                    .containsExactly(1, "a0\t4\n\u65e5\u672c\t2\n");
            assertThat(agent.cli("table", "get", "t", "--base64", "/wA=", "--json")
                            .out())
                    .contains("\"position\":2");
            assertThat(agent.cli("table", "refresh", "t").exit()).isZero();
            assertThat(agent.cli("table", "drop", "t").err()).contains("still configured");
            agent.stop().configure(List.of()).start();
            assertThat(agent.cli("table", "list").out()).contains("removed");
            assertThat(agent.cli("table", "drop", "t").exit()).isZero();
            assertThat(agent.get("/v1/tables").json().names()).isEmpty();
        }
    }

    @Test
    void aWatchThatBeginsInMidStreamHasNoGapAndNoRepeat() throws Exception {
        int keys = 3_000;
        int total = 60_000;
        try (AgentProcess agent = new AgentProcess(TABLE).start()) {
            IntConsumer sendFrom = first -> agent.send(
                    "in/messages",
                    IntStream.range(first, first + 500)
                            .mapToObj(n -> "{\"key\":\"k" + n % keys + "\",\"value\":" + n + "}")
                            .collect(Collectors.joining()));
            IntStream.range(0, 10).forEach(i -> sendFrom.accept(500 * i));
            CompletableFuture<?> sender = CompletableFuture.runAsync(
                    () -> IntStream.range(10, total / 500).forEach(i -> sendFrom.accept(500 * i)));
            try (BufferedReader events = open(agent, "/keys?watch", "*/*")) {
                TreeSet<Integer> snapshot = new TreeSet<>();
                for (Json event = parse(events.readLine());
                        event.text("event").equals("row");
                        event = parse(events.readLine())) {
                    snapshot.add(Integer.valueOf(event.text("value")));
                }
                assertThat(snapshot).hasSize(keys).startsWith(snapshot.last() - keys + 1);
                for (int next = snapshot.last() + 1; next < total; next++) {
                    assertThat(parse(events.readLine()).text("value")).isEqualTo(Integer.toString(next));
                }
            }
            sender.join();
            assertThat(agent.get(PATH + "/keys").lines()).hasSize(keys);
        }
    }

    @Test
    void aWatchComesAsServerSentEventsAndOnTheCommandLine() throws Exception {
        try (AgentProcess agent = new AgentProcess(TABLE).start()) {
            agent.send("in?key=a", "1");
            Process watch =
                    agent.command("table", "watch", "t", "--prefix", "a").start();
            try (BufferedReader events = open(agent, "/keys?watch&limit=0", "text/event-stream");
                    BufferedReader printed = watch.inputReader()) {
                assertThat(printed.readLine()).isEqualTo("row\ta\t1");
                agent.send("in?key=b", "two\nlines");
                agent.send("in?key=a", "");
                assertThat(printed.readLine()).isEqualTo("delete\ta\t");
                assertThat(events.lines()
                                .filter(line -> line.startsWith("data: "))
                                .limit(3)
                                .map(line -> parse(line.substring(6)))
                                .map(event -> event.text("event") + event.text("value")))
                        .containsExactly("ready", "puttwo\nlines", "delete");
            } finally {
                watch.destroyForcibly();
            }
        }
    }

    @Test
    void aWatcherThatDoesNotReadIsToldThatItWasDropped() throws Exception {
        try (AgentProcess agent = new AgentProcess(TABLE).start();
                BufferedReader events = open(agent, "/keys?watch", "*/*")) {
            for (int i = 0; i < 60; i++) {
                agent.send("in?key=k", "x".repeat(1 << 20));
            }
            assertThat(events.lines().reduce((earlier, later) -> later).orElseThrow())
                    .contains("dropped", "too slow");
        }
    }

    @Test
    void aTableWithoutRoomRefusesReadsInsteadOfAnsweringWronglyAndCatchesUpLater() throws Exception {
        try (AgentProcess agent = new AgentProcess(TABLE, "sluice.store.max-size=16M").start()) {
            List<String> copies =
                    IntStream.range(0, 20).mapToObj(i -> "/v1/tables/copy" + i).toList();
            copies.forEach(copy -> agent.request("PUT", copy + "?topic=in", new byte[0]));
            agent.send("in?key=k0", "old");
            agent.send(
                    "in/messages",
                    IntStream.range(0, 100)
                            .mapToObj(i -> "{\"key\":\"k" + (99 - i) + "\",\"value\":\""
                                    + ConnectorSuite.noise(20_000, i) + "\"}")
                            .collect(Collectors.joining()));

            Response refused = agent.get(PATH + "/keys/k0");
            assertThat(refused.status()).isEqualTo(503);
            assertThat(refused.text()).contains("\"behind\"", "the store is full");
            assertThat(List.of(
                            agent.get(PATH + "/count"), agent.get(PATH + "/keys"), agent.post(PATH + "/lookup", "k0")))
                    .allMatch(response -> response.status() == 503);
            assertThat(agent.get(PATH + "/keys/k0?allowBehind").text()).isEqualTo("old");
            assertThat(agent.cli("status").out()).contains("table t: the store is full");

            copies.forEach(copy -> agent.delete(copy));
            assertThat(agent.post(PATH + "/refresh", "").json().text("state")).isEqualTo("live");
            assertThat(agent.get(PATH + "/keys/k0").text()).isEqualTo(ConnectorSuite.noise(20_000, 99));
            assertThat(agent.log()).containsOnlyOnce("Table t falls behind");
        }
    }

    private static BufferedReader open(AgentProcess agent, String rest, String accept) throws IOException {
        URLConnection connection = URI.create(agent.url() + PATH + rest).toURL().openConnection();
        connection.setRequestProperty("Accept", accept);
        connection.setReadTimeout(120_000);
        return new BufferedReader(new InputStreamReader(connection.getInputStream(), UTF_8));
    }

    private static Json parse(String line) {
        return unchecked(() -> Json.parse(line.getBytes(UTF_8)));
    }

    private static List<String> values(Response answer) {
        return answer.lines().stream().map(row -> row.text("value")).toList();
    }
}
