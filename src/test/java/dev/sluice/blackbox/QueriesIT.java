package dev.sluice.blackbox;

import static dev.sluice.testing.Harness.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.client.Schema;
import dev.sluice.client.SluiceClient;
import dev.sluice.client.TableMessage;
import dev.sluice.client.TableQuery;
import dev.sluice.client.TableView;
import dev.sluice.client.Where;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.AgentProcess.CommandResult;
import dev.sluice.testing.AgentProcess.Response;
import dev.sluice.testing.Expensive;
import java.net.InetAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Queries through HTTP, the command line and the library. {@code QueryModelTest} checks their results in depth. */
@Expensive
class QueriesIT {
    private static final String TABLE = "sluice.table.t.topic=in";
    private static final String INDEXES = "sluice.table.t.indexes=/barcode, /price,/gr\u00f6\u00dfe";
    private static final String KEYS = "/v1/tables/t/keys?";
    private static final String PRODUCTS = """
            {"key":"assam","value":{"name":"Assam","category":"tea","price":2.40,"barcode":"4001","tags":["black","sale"]}}
            {"key":"cocoa","value":{"name":"Cocoa","category":"drink","price":1.5,"barcode":"0042"}}
            {"key":"mint","value":{"name":"Mint & \\"more\\"","category":"tea","price":1.9,"barcode":4003}}
            {"key":"note","value":"not JSON"}
            {"key":"sencha","value":{"name":"Sencha","category":"tea","price":12,"barcode":"4004","tags":["green"]}}""";

    @Test
    void aTillFindsItsProductsOverHttpAndOnTheCommandLine() throws Exception {
        try (AgentProcess agent = new AgentProcess(TABLE).start()) {
            agent.send("in/messages", PRODUCTS);
            Response unindexed = agent.get(KEYS + "where=/category=tea&where=/price%3C2.5&fields=/name,/price");
            assertThat(index(unindexed)).isEqualTo("none");
            assertThat(unindexed.lines().get(0).text("value")).isEqualTo("{\"name\":\"Assam\",\"price\":2.40}");
            assertThat(keys(unindexed)).containsExactly("assam", "mint");

            agent.stop().configure(List.of(TABLE, INDEXES)).start();
            eventually(() -> assertThat(
                            agent.get("/v1/tables/t").json().object("indexes").toString())
                    .contains("ready")
                    .doesNotContain("building"));
            agent.kill().start();
            Response indexed = agent.get(KEYS + "where=/category=tea&where=/price%3C2.5&fields=/name,/price");
            assertThat(index(indexed)).isEqualTo("/price");
            assertThat(indexed.text()).isEqualTo(unindexed.text());
            assertThat(keys(agent.get(KEYS + "where=/barcode=4001"))).containsExactly("assam");
            assertThat(keys(agent.get(KEYS + "where=/barcode=0042"))).containsExactly("cocoa");
            assertThat(index(agent.get(KEYS + "where=/gr%C3%B6%C3%9Fe=1"))).isEqualTo("/gr%C3%B6%C3%9Fe");
            assertThat(agent.get("/v1/tables/t/count?where=/price%3E2").text())
                    .startsWith("{\"count\":2,\"index\":\"/price\"");

            Response first = agent.get(KEYS + "order=/price&descending&limit=2");
            assertThat(keys(first)).containsExactly("sencha", "assam");
            assertThat(keys(agent.get(KEYS + "order=/price&descending&cursor="
                            + first.lines().get(1).text("cursor"))))
                    .containsExactly("mint", "cocoa", "note");
            Map.of(
                            "where=price=1", "starts with a slash",
                            "order=/name", "has no index",
                            "order=/price&after=mint", "cursor",
                            "order=/price&cursor=AA", "is not the cursor",
                            "order=/price&watch", "unknown parameter",
                            "descending", "needs order")
                    .forEach((query, cause) -> {
                        Response refused = agent.get(KEYS + query);
                        assertThat(refused.status()).as(query).isEqualTo(400);
                        assertThat(refused.json().text("detail")).contains(cause);
                    });

            CommandResult page = agent.cli(
                    "table",
                    "scan",
                    "t",
                    "--where",
                    "/category = tea",
                    "--order",
                    "/price",
                    "--fields",
                    "/price",
                    "-n",
                    "2");
            assertThat(page.out()).isEqualTo("mint\t{\"price\":1.9}\nassam\t{\"price\":2.40}\n");
            assertThat(page.err()).contains("--cursor=");
            assertThat(agent.cli("table", "scan", "t", "--where", "/barcode^=40", "--explain")
                            .out())
                    .isEqualTo("uses the index on /barcode\n");
            assertThat(agent.cli("table", "count", "t", "--where", "/tags=sale").out())
                    .isEqualTo("1\n");
        }
    }

    @Test
    void theLibraryQueriesAndWatchesAndRowsExpire() throws Exception {
        try (AgentProcess agent = new AgentProcess(
                                TABLE, INDEXES, "sluice.table.brief.topic=in", "sluice.table.brief.row-ttl=1s")
                        .start();
                SluiceClient client = agent.client()) {
            TableView<String> brief =
                    client.newTableViewBuilder(Schema.STRING).table("brief").create();
            Queue<String> expired = new ConcurrentLinkedQueue<>();
            brief.listen((key, value) -> expired.add(key + (value == null ? " left" : " came")));
            agent.send("in/messages", PRODUCTS);

            TableQuery<String> all = client.newTableViewBuilder(Schema.STRING)
                    .table("t")
                    .createReader()
                    .query();
            assertThat(all.where(Where.equal("/name", "Mint & \"more\""))
                            .fields("/barcode")
                            .first()
                            .getValue())
                    .isEqualTo("{\"barcode\":4003}");
            assertThat(all.where(Where.equal("/barcode", "4003")).first()).isNull();
            TableQuery<String> teas = all.where(Where.equal("/category", "tea")).orderByDescending("/price");
            TableQuery.Page<String> page = teas.page(2);
            assertThat(page.rows()).extracting(TableMessage::getKey).containsExactly("sencha", "assam");
            assertThat(page.index()).isEqualTo("/price");
            TableQuery.Page<String> last = teas.after(page.cursor()).page(2);
            assertThat(last.rows()).extracting(TableMessage::getKey).containsExactly("mint");
            assertThat(last.cursor()).isNull();
            assertThat(teas.count()).isEqualTo(3);
            assertThatThrownBy(() -> all.orderBy("/name").forEach(row -> true)).hasMessageContaining("has no index");

            TableView<String> cheap = client.newTableViewBuilder(Schema.STRING)
                    .table("t")
                    .where(Where.lessThan("/price", 2))
                    .create();
            assertThat(cheap.keySet()).containsExactlyInAnyOrder("cocoa", "mint");
            agent.send("in?key=mint", "{\"price\":2}");
            agent.send("in?key=sencha", "{\"price\":1}");
            cheap.refresh();
            assertThat(cheap.keySet()).containsExactlyInAnyOrder("cocoa", "sencha");

            eventually(() -> assertThat(expired).contains("note came", "note left"));
            eventually(
                    () -> assertThat(agent.get("/v1/tables/brief/count").json().number("count"))
                            .isZero());
            assertThat(all.count()).isEqualTo(5);
        }
    }

    /** The table is large enough for a query to take several steps, most of which find nothing. */
    @Test
    void longQueriesReachTheirEndAndStopWhenTheirClientsGo() throws Exception {
        try (AgentProcess agent = new AgentProcess(TABLE).start()) {
            String padding = "x".repeat(1_000);
            for (int part = 0; part < 10; part++) {
                agent.send(
                        "in/messages",
                        IntStream.range(3_000 * part, 3_000 * (part + 1))
                                .mapToObj(n -> "{\"key\":\"k%05d\",\"value\":{\"padding\":\"%s\",\"n\":%d}}"
                                        .formatted(n, padding, n))
                                .collect(Collectors.joining()));
            }
            assertThat(keys(agent.get(KEYS + "where=/n=29999"))).containsExactly("k29999");
            assertThat(agent.get("/v1/tables/t/count?where=/n%3E=10").json().number("count"))
                    .isEqualTo(29_990);
            try (SluiceClient client = agent.client()) {
                assertThat(client.newTableViewBuilder()
                                .table("t")
                                .where(Where.equal("/n", 20_000))
                                .create()
                                .keySet())
                        .containsExactly("k20000");
            }

            Duration before = agent.cpuTime();
            IntStream.range(0, 10).forEach(i -> agent.get(KEYS + "where=/n=-1"));
            Duration ofTen = agent.cpuTime().minus(before);
            List<Socket> clients = new ArrayList<>();
            for (int i = 0; i < 200; i++) {
                Socket socket = new Socket(InetAddress.getLoopbackAddress(), agent.port);
                clients.add(socket);
                String path = (i % 2 == 0 ? KEYS : "/v1/tables/t/count?") + "where=/n=-1";
                socket.getOutputStream()
                        .write(("GET " + path + " HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n").getBytes(UTF_8));
            }
            assertThat(keys(agent.post("/v1/tables/t/lookup", "k00007"))).containsExactly("k00007");
            for (Socket socket : clients) {
                socket.close();
            }
            // Long queries take turns, so this one ends only when those that are still running are about to end too.
            agent.get(KEYS + "where=/n=-1");
            assertThat(agent.cpuTime().minus(before)).isLessThan(ofTen.multipliedBy(13));
        }
    }

    private static List<String> keys(Response rows) {
        assertThat(rows.status()).as(rows.text()).isEqualTo(200);
        return rows.lines().stream().map(row -> row.text("key")).toList();
    }

    private static String index(Response rows) {
        return rows.response().headers().firstValue("sluice-table-index").orElseThrow();
    }
}
