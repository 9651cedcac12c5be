package dev.sluice.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.compare.load.Connection;
import dev.sluice.testing.AgentProcess;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Reads by key on one connection, which the agent answers without decoding them once they repeat. */
class RepeatedGetsIT {
    private static final List<String> TABLE = List.of("sluice.table.t.topic=in", "sluice.table.other.topic=none");

    private AgentProcess agent;
    private Connection connection;

    @Test
    void aRepeatedReadGetsTheAnswerThatAFirstReadGets() throws Exception {
        try (AgentProcess started = AgentProcess.with(TABLE);
                Connection opened = new Connection(started.port)) {
            agent = started;
            connection = opened;
            Map<String, String> rows = Map.of("k", "1", "a%2Fb%20c", "2", "a//b+;", "3", "large", "x".repeat(5_000));
            rows.forEach((key, value) ->
                    agent.send("in?key=" + key.replace("+", "%2B").replace(";", "%3B"), value));
            for (String key :
                    List.of("k", "a%2Fb%20c", "a//b+;", "large", "none", "k?metadata", "k?x", "bad%", "k#f")) {
                assertSameAsOnANewConnection(get(key, ""));
            }
            assertSameAsOnANewConnection(get("k", "").replace("/t/", "/other/"));
            assertSameAsOnANewConnection(get("k", "Origin: http://elsewhere\r\n"));

            repeat();
            agent.send("in?key=k", "new");
            assertThat(exchange(connection, get("k", ""))).endsWith("\nnew");

            // A body that looks like the repeated request, and a head that ends like it, are no requests of their own.
            String lookalike = get("k", "");
            repeat();
            writeInParts(
                    "POST /v1/topics/in?key=body HTTP/1.1\r\nHost: localhost\r\nContent-Length: " + lookalike.length()
                            + "\r\n\r\n",
                    lookalike);
            assertThat(answer(connection)).contains("\"accepted\":1");
            assertThat(exchange(connection, get("body", ""))).endsWith(lookalike);
            repeat();
            writeInParts("GET /v1/tables/t/keys/a//b+; HTTP/1.1\r\nX: ", lookalike);
            assertThat(answer(connection)).endsWith("\n3");

            repeat();
            writeInParts(get("large", "") + get("k", ""), get("a//b+;", ""));
            assertThat(List.of(answer(connection), answer(connection), answer(connection)))
                    .extracting(answer -> answer.charAt(answer.length() - 1))
                    .containsExactly('x', 'w', '3');

            repeat();
            reload("sluice.table.t.key-prefix=z");
            assertThat(exchange(connection, get("k", ""))).startsWith("HTTP/1.1 404");
            reload("");
            repeat();
            reload("sluice.token=" + "s".repeat(32));
            assertThat(exchange(connection, get("k", ""))).startsWith("HTTP/1.1 401");
        }
    }

    private void reload(String setting) {
        agent.configure(Stream.concat(TABLE.stream(), Stream.of(setting)).toList());
        assertThat(agent.post("/v1/reload", "").status()).isEqualTo(200);
    }

    private void assertSameAsOnANewConnection(String request) throws Exception {
        repeat();
        try (Connection fresh = new Connection(agent.port)) {
            // The first request of a connection takes another way, and a refusal there closes the connection.
            exchange(fresh, get("k?metadata", ""));
            assertThat(exchange(connection, request)).isEqualTo(exchange(fresh, request));
        }
    }

    /** Reads often enough, and for long enough, that the next such read is not decoded. */
    private void repeat() throws Exception {
        Thread.sleep(110);
        for (int i = 0; i < 4; i++) {
            assertThat(exchange(connection, get("k", ""))).startsWith("HTTP/1.1 200");
        }
    }

    private void writeInParts(String first, String second) throws Exception {
        connection.write(first);
        Thread.sleep(100);
        connection.write(second);
    }

    private static String get(String key, String headers) {
        return "GET /v1/tables/t/keys/" + key + " HTTP/1.1\r\nHost: localhost\r\n" + headers + "\r\n";
    }

    private static String exchange(Connection on, String request) throws IOException {
        on.write(request);
        return answer(on);
    }

    private static String answer(Connection on) throws IOException {
        StringBuilder answer = new StringBuilder();
        int length = 0;
        for (String line = on.line(); !line.isEmpty(); line = on.line()) {
            answer.append(line).append('\n');
            length = line.startsWith("content-length: ") ? Integer.parseInt(line.substring(16)) : length;
        }
        return answer + new String(on.bytes(length), UTF_8);
    }
}
