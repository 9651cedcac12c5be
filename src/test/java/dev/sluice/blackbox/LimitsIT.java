package dev.sluice.blackbox;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.unchecked;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.AgentProcess;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class LimitsIT {
    private final AgentProcess agent = new AgentProcess().start();
    private final List<Socket> sockets = new ArrayList<>();

    @AfterEach
    void stop() throws IOException {
        closeSockets();
        agent.close();
    }

    @Test
    void readersAndConnectionsAreLimitedAndReadersLeaveRoomForSenders() throws IOException {
        for (int i = 0; i < 1_500; i++) {
            assertThat(statusLine(open("GET /v1/topics/quiet/messages?follow=true", "")))
                    .contains("200");
        }
        assertThat(agent.get("/v1/topics/quiet/messages").text()).contains("503", "1500 readers");
        agent.send("t", "there is room for senders");

        String answer = "200";
        while (answer.contains("200") && sockets.size() < 3_000) {
            answer = statusLine(open("GET /v1/topics/t", ""));
        }
        assertThat(answer).contains("503");
        assertThat(sockets).hasSizeBetween(1_995, 2_001);
        closeSockets();
        eventually(() -> assertThat(agent.get("/v1/topics/t/messages").status()).isEqualTo(200));
    }

    @Test
    void stalledClientsStarveNobodyAndSilentOnesAreDisconnected() throws IOException {
        Socket silent = connect();
        Socket halfAHeader = connect();
        halfAHeader.getOutputStream().write("GET /v1/status HTTP/1.1\r\nHo".getBytes(UTF_8));
        Socket follower = open("GET /v1/topics/quiet/messages?follow=true&limit=1", "Connection: close\r\n");
        String lines = ("x".repeat(99) + "\n").repeat(10_000);
        IntStream.range(0, 10).forEach(i -> agent.send("t?split=lines", lines));
        List<Socket> senders = new ArrayList<>();
        for (int i = 0; i < 50; i++) {
            open("GET /v1/topics/t/messages", "");
            Socket sender = open("POST /v1/topics/t", "Content-Length: " + (i % 2 == 0 ? 2 : 30) * 1_000_000 + "\r\n");
            sender.getOutputStream().write(new byte[i < 6 ? 70_000 : 10]);
            senders.add(sender);
        }

        agent.send("t?split=lines", lines);
        agent.send("t?split=lines", lines.repeat(3));
        assertThat(agent.get("/v1/topics/t/messages?from=139999").lines()).hasSize(1);
        // Which senders are granted memory first depends on the event loops, so any of them may be the one refused.
        eventually(() -> assertThat(senders)
                .anyMatch(sender -> unchecked(() -> sender.getInputStream().available() > 0
                        && statusLine(sender).contains("503"))));
        assertThat(List.of(
                        silent.getInputStream().read(),
                        halfAHeader.getInputStream().read()))
                .containsOnly(-1);
        agent.send("quiet", "at last");
        assertThat(new String(follower.getInputStream().readAllBytes(), UTF_8)).contains("at last");
    }

    @Test
    void aMessagesFieldsAndARequestsMessagesHaveALimit() {
        String properties = IntStream.range(0, 20_000)
                .mapToObj(i -> "\"p" + i + "\":\"v\"")
                .collect(Collectors.joining(",", "{\"value\":1,\"properties\":{", "}}"));
        assertThat(agent.post("/v1/topics/t/messages", properties).text())
                .contains("properties: a message has at most 1000");
        assertThat(agent.post("/v1/topics/t/messages", "{\"value\":1,\"key\":\"" + "k".repeat(2 << 20) + "\"}")
                        .text())
                .contains("413", "at most");
        assertThat(agent.post("/v1/topics/t?split=lines", "x\n".repeat(1_000_001))
                        .text())
                .contains("413", "1000000 messages");
        assertThat(agent.post("/v1/topics/t?" + "property=a:b&".repeat(4_096) + "deliverAfter=1h", "v")
                        .text())
                .contains("413", "parameters");
        assertThat(agent.stored("t")).isEmpty();
    }

    private Socket connect() throws IOException {
        Socket socket = new Socket(InetAddress.getLoopbackAddress(), agent.port);
        socket.setSoTimeout(120_000);
        sockets.add(socket);
        return socket;
    }

    private Socket open(String request, String headers) throws IOException {
        Socket socket = connect();
        socket.getOutputStream()
                .write((request + " HTTP/1.1\r\nHost: localhost\r\n" + headers + "\r\n").getBytes(UTF_8));
        return socket;
    }

    private static String statusLine(Socket socket) throws IOException {
        return new String(socket.getInputStream().readNBytes(12), UTF_8);
    }

    private void closeSockets() throws IOException {
        for (Socket socket : sockets) {
            socket.close();
        }
    }
}
