package dev.sluice.blackbox;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.unchecked;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.client.ConsumerCryptoFailureAction;
import dev.sluice.client.CryptoKeyReader;
import dev.sluice.client.Decryptor;
import dev.sluice.client.Producer;
import dev.sluice.client.Schema;
import dev.sluice.client.SluiceClient;
import dev.sluice.client.TableMessage;
import dev.sluice.client.TableReader;
import dev.sluice.client.TableView;
import dev.sluice.client.TableViewBuilder;
import dev.sluice.client.TableViewMessageMapper;
import dev.sluice.client.TopicCompactionStrategy;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.KeyPairs;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The library's views, on local topics. */
class TableViewIT {
    /** Keeps the greater number. */
    public static class Highest implements TopicCompactionStrategy<String> {
        @Override
        public boolean shouldKeepLeft(String previous, String current) {
            return previous != null && current != null && Integer.parseInt(previous) > Integer.parseInt(current);
        }
    }

    @Test
    void aViewDeclaresItsTableAndReceivesEachChangeOnceAcrossARestart() throws Exception {
        try (AgentProcess agent = new AgentProcess().start();
                SluiceClient client = agent.client()) {
            agent.send("in?key=a", "1");
            agent.send("in?key=b", "2");
            agent.send("in", "keyless");
            TableView<String> view = strings(client).createAsync().join();
            assertThat(view.entrySet()).containsExactlyInAnyOrder(Map.entry("a", "1"), Map.entry("b", "2"));
            assertThat(List.of(view.size(), view.isEmpty(), view.containsKey("a"), view.get("b")))
                    .containsExactly(2, false, true, "2");
            List<String> changes = new CopyOnWriteArrayList<>();
            view.listen((key, value) -> {
                throw new IllegalStateException("a listener's own trouble");
            });
            view.forEachAndListen((key, value) -> changes.add(key + "=" + value));
            agent.send("in?key=c", "3");
            view.refresh();
            assertThat(changes).containsExactlyInAnyOrder("a=1", "b=2", "c=3");

            agent.kill().start();
            assertThat(agent.get("/v1/tables").json().names()).containsExactly("view.in");
            agent.send("in/messages", "{\"key\":\"a\",\"value\":null}{\"key\":\"b\",\"value\":4}");
            view.refreshAsync().join();
            assertThat(changes.subList(3, changes.size())).containsExactlyInAnyOrder("a=null", "b=4");
            assertThat(view.keySet()).containsExactlyInAnyOrder("b", "c");
            assertThat(view.values()).containsExactlyInAnyOrder("4", "3");

            TableReader<String> direct = strings(client).createReader();
            assertThat(direct.get("b")).isEqualTo("4");
            assertThat(direct.get("a")).isNull();
            assertThat(direct.getAll(List.of("a", "b", "c"))).isEqualTo(Map.of("b", "4", "c", "3"));
            List<String> scanned = new ArrayList<>();
            direct.scan("", row -> !scanned.add(row.getKey()));
            direct.scan("c", "d", row -> scanned.add(row.getKey()));
            assertThat(scanned).containsExactly("b", "c");
            assertThat(direct.count()).isEqualTo(2);

            view.closeAsync().join();
            assertThatThrownBy(view::refresh).hasMessageContaining("closed");
            assertThat(agent.delete("/v1/tables/view.in").status()).isEqualTo(200);
        }
    }

    @Test
    void aMapperAndAStrategyKeepTheirContracts() throws Exception {
        try (AgentProcess agent = new AgentProcess("sluice.table.t.topic=in").start();
                SluiceClient client = agent.client()) {
            List<String> calls = new CopyOnWriteArrayList<>();
            TableView<Integer> mapped = strings(client).createMapped(new TableViewMessageMapper<String, Integer>() {
                @Override
                public Integer map(TableMessage<String> message) {
                    calls.add(message.getValue());
                    return "yes".equals(message.getProperty("hide")) ? null : Integer.valueOf(message.getValue());
                }

                @Override
                public boolean onMappingError(TableMessage<String> message, Throwable error) {
                    return calls.add(error.getClass().getSimpleName());
                }
            });
            Map<String, Object> strategy = Map.of(
                    "topicName",
                    "in",
                    "topicCompactionStrategyClassName",
                    Highest.class.getName(),
                    "autoUpdatePartitionsSeconds",
                    "300");
            TableView<String> highest =
                    client.newTableViewBuilder(Schema.STRING).loadConf(strategy).create();
            agent.send("in/messages", """
                {"key":"kept","value":5} {"key":"kept","value":"x"}
                {"key":"hidden","value":9} {"key":"hidden","value":8,"properties":{"hide":"yes"}}
                {"key":"deleted","value":1} {"key":"deleted","value":""}""");
            mapped.refresh();
            highest.refresh();
            assertThat(mapped.entrySet()).containsExactly(Map.entry("kept", 5));
            assertThat(calls).containsExactly("5", "x", "NumberFormatException", "9", "8", "1");
            assertThat(highest.entrySet()).containsExactlyInAnyOrder(Map.entry("kept", "5"), Map.entry("hidden", "9"));
            assertThat(agent.get("/v1/tables").json().names()).containsExactly("t");

            assertThatThrownBy(() -> strings(client).createMapped(null)).isInstanceOf(IllegalArgumentException.class);
            assertThatThrownBy(() -> strings(client).loadConf(strategy).createMapped(message -> 1))
                    .isInstanceOf(IllegalArgumentException.class);
            assertThatThrownBy(strings(client).createMappedAsync(null)::join)
                    .hasCauseInstanceOf(IllegalArgumentException.class);
            assertThatThrownBy(() -> strings(client).loadConf(Map.of("topic", "in")))
                    .hasMessageContaining("not a setting");
            assertThatThrownBy(() -> strings(client).cluster("nowhere").create())
                    .hasMessageContaining("no cluster is named");

            Map<String, Object> nulls = new HashMap<>();
            Stream.of(
                            "cluster",
                            "subscriptionName",
                            "autoUpdatePartitionsSeconds",
                            "cryptoKeyReader",
                            "topicCompactionStrategyClassName",
                            "cryptoFailureAction")
                    .forEach(key -> nulls.put(key, null));
            assertThat(strings(client)
                            .cluster("nowhere")
                            .loadConf(nulls)
                            .create()
                            .get("kept"))
                    .isEqualTo("x");
        }
    }

    @Test
    void aViewThatCannotLoadLeavesNoMirrorBehindAndFailedMappingsAreInTheStatus() throws Exception {
        try (ServerSocket silent = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                AgentProcess agent = new AgentProcess(
                                "sluice.cluster.c.servers=127.0.0.1:" + silent.getLocalPort(),
                                "sluice.table.prices.topic=prices",
                                "sluice.table.prices.value=/price")
                        .start();
                SluiceClient client = agent.client()) {
            agent.post("/v1/clusters/c/pause", "");
            agent.request("PUT", "/v1/tables/view.c.kept?topic=kept&cluster=c", new byte[0]);
            for (String topic : List.of("in", "kept")) {
                var builder = strings(client).topic(topic).cluster("c").timeout(300, TimeUnit.MILLISECONDS);
                assertThatThrownBy(builder::create).hasMessageContaining("cannot load");
                assertThatThrownBy(builder::createReader).hasMessageContaining("cannot load");
            }
            assertThat(agent.get("/v1/tables").json().names()).containsExactly("prices", "view.c.kept");
            agent.send("in", "is not refused as mirrored");

            agent.send("prices?key=tea", "not JSON");
            eventually(() -> assertThat(agent.cli("status").out())
                    .contains("table prices: its mapping has failed on 1 message"));
        }
    }

    @Test
    void aViewOfATrimmedTopicRequiresAcceptPartialView() throws Exception {
        try (AgentProcess agent =
                        new AgentProcess("sluice.topic.in.clusters=none", "sluice.topic.in.local-retention=0").start();
                SluiceClient client = agent.client()) {
            agent.send("in?key=old", "1");
            eventually(() -> assertThat(agent.get("/v1/topics/in").json().number("stored"))
                    .isZero());
            assertThatThrownBy(strings(client)::create).hasMessageContaining("trimmed");
            TableView<String> view = strings(client).acceptPartialView(true).create();
            agent.send("in?key=new", "2");
            eventually(() -> assertThat(agent.get("/v1/topics/in").json().number("stored"))
                    .isZero());
            agent.kill().start();
            view.refresh();
            assertThat(view.keySet()).containsExactly("new");
            assertThat(agent.status().object("tables").object("view.in").number("lacks"))
                    .isEqualTo(1);
        }
    }

    @Test
    void theDiskHoldsOnlyCiphertextAndEachCryptoFailureActionWorks() throws Exception {
        KeyPairs keys = KeyPairs.generate("RSA");
        KeyPairs other = KeyPairs.generate("RSA");
        try (AgentProcess agent = new AgentProcess("sluice.table.t.topic=in").start();
                SluiceClient client = agent.client()) {
            Producer producer = client.newProducer()
                    .topic("in")
                    .addEncryptionKey("till")
                    .defaultCryptoKeyReader(keys.publicKey())
                    .create();
            agent.send("in?key=plain", "in plain sight");
            producer.newMessage().key("k").value("the secret").send();
            producer.newMessage().key("gone").value("the secret").send();
            producer.newMessage().key("gone").nullValue().send();
            try (Stream<Path> files = Files.list(agent.folder.resolve("data/db"))) {
                assertThat(files.map(file -> new String(unchecked(() -> Files.readAllBytes(file)), ISO_8859_1))
                                .collect(Collectors.joining()))
                        .contains("in plain sight")
                        .doesNotContain("the secret");
            }
            for (String key : List.of(keys.traditional(), "file://" + keys.pkcs8(), KeyPairs.dataUri(keys.pkcs8()))) {
                assertThat(strings(client).defaultCryptoKeyReader(key).create().entrySet())
                        .containsExactlyInAnyOrder(Map.entry("plain", "in plain sight"), Map.entry("k", "the secret"));
            }
            assertThat(strings(client)
                            .defaultCryptoKeyReader(Map.of("till", keys.pkcs8()))
                            .createReader()
                            .get("k"))
                    .isEqualTo("the secret");
            assertThatThrownBy(() -> strings(client).defaultCryptoKeyReader("https://127.0.0.1/key"))
                    .isInstanceOf(IllegalArgumentException.class);

            byte[] envelope = agent.get("/v1/tables/t/keys/k").response().body();
            assertThat(client.newTableViewBuilder()
                            .topic("in")
                            .cryptoFailureAction(ConsumerCryptoFailureAction.CONSUME)
                            .create()
                            .get("k"))
                    .isEqualTo(envelope);
            TableView<String> discarding = strings(client)
                    .defaultCryptoKeyReader(other.pkcs8())
                    .cryptoFailureAction(ConsumerCryptoFailureAction.DISCARD)
                    .create();
            assertThat(discarding.keySet()).containsExactly("plain");
            assertThat(discarding.withheldKeys()).isEmpty();

            Path late = agent.folder.resolve("late.pem");
            CryptoKeyReader lateKey = new CryptoKeyReader() {
                @Override
                public byte[] getPrivateKey(String name) throws IOException {
                    return Files.readAllBytes(late);
                }
            };
            TableView<String> failing = strings(client).cryptoKeyReader(lateKey).create();
            assertThat(failing.withheldKeys()).containsExactly("k");
            assertThatThrownBy(() -> strings(client).createReader().get("k"))
                    .hasMessageContaining("cannot be decrypted");
            Files.copy(Path.of(keys.pkcs8()), late);
            failing.refresh();
            assertThat(failing.get("k")).isEqualTo("the secret");
            assertThatThrownBy(() -> new Decryptor(lateKey).decrypt("another row".getBytes(UTF_8), envelope))
                    .hasMessageContaining("cannot be decrypted");
        }
    }

    private static TableViewBuilder<String> strings(SluiceClient client) {
        return client.newTableViewBuilder(Schema.STRING).topic("in");
    }
}
