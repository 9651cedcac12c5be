package dev.sluice.blackbox;

import static dev.sluice.testing.Harness.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.Browser;
import dev.sluice.testing.KafkaBroker;
import dev.sluice.testing.Ports;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** The console in a real browser. It leaves its screenshots in target/. */
@EnabledIfSystemProperty(named = "machine", matches = "debian")
class ConsoleIT {
    private static final String MARKUP = "<b id=injected>bold</b>";

    @Test
    void showsClustersTablesDelayedMessagesAndDeadLettersAsTextAtAnyWidth() throws IOException {
        KafkaBroker kafka = KafkaBroker.shared();
        String photos = kafka.newTopic(1);
        kafka.limitMessageSize(photos, 1_000);
        try (AgentProcess agent = AgentProcess.with(
                        kafka.cluster("cloud", "compression=none"),
                        List.of(
                                "sluice.cluster.hq.servers=127.0.0.1:" + Ports.take(1),
                                "sluice.cluster.hq.request-timeout=1s",
                                "sluice.topic.readings.clusters=hq",
                                "sluice.table.latest.topic=readings"));
                Browser browser = new Browser()) {
            agent.send(photos + "?clusters=cloud", "x".repeat(5_000));
            agent.send("readings?key=oven-1", "230");
            agent.send("readings?key=" + "k".repeat(300), MARKUP);
            agent.send("readings?key=note&deliverAfter=1h", MARKUP + "\033[2J");
            browser.open(agent.url());

            awaitText(browser, ".cluster + .cluster", "hq offline", "Connection refused", "Backlog\n2", "readings");
            awaitText(browser, "#delayed", "note", MARKUP + "\\u001b[2J");
            awaitText(browser, "#dead-letters", "cloud:" + photos + ":0", "too large");
            awaitText(browser, "#rows", "oven-1\t230", MARKUP);
            assertThat(browser.evaluate("return String(document.getElementById('injected'))"))
                    .isEqualTo("null");
            eventually(() -> assertThat(browser.evaluate(
                            "return document.querySelector('.cluster + .cluster polyline').getAttribute('points')"))
                    .as("the backlog, from none at the start to the top of the chart")
                    .matches("[\\d.]+,100.00 (.* )?100.00,0.00"));

            for (int width : new int[] {360, 1200}) {
                browser.screenshot(width, Path.of("target/console-" + width + ".png"));
                assertThat(browser.evaluate("return String(document.documentElement.scrollWidth)"))
                        .isEqualTo(String.valueOf(width));
            }
            tablesAreSearchedAndFollowed(agent, browser);

            kafka.limitMessageSize(photos, 100_000);
            browser.click("#dead-letters button");
            awaitText(browser, "#replayed", "Replayed 1");
            eventually(() -> assertThat(kafka.values(photos)).hasSize(1));
            awaitText(browser, "#dead-letters", "None");
            assertThat(browser.consoleErrors()).isEmpty();

            agent.kill();
            awaitText(browser, "#problem", "No agent answers");
            agent.start().send("readings?key=oven-3", "90");
            awaitText(browser, "#rows", "oven-3\t90");
        }
    }

    private static void tablesAreSearchedAndFollowed(AgentProcess agent, Browser browser) {
        browser.type("#prefix", "oven");
        eventually(() -> assertThat(browser.text("#rows")).contains("oven-1").doesNotContain(MARKUP));
        agent.send("readings?key=oven-2", "180");
        agent.send("readings?key=oven-1", "");
        eventually(
                () -> assertThat(browser.text("#rows")).contains("oven-2\t180").doesNotContain("oven-1"));
    }

    @Test
    void showsNothingUntilTheRequiredTokenIsEntered() throws IOException {
        try (AgentProcess agent = new AgentProcess("sluice.token=open-sesame-0123456789").start();
                Browser browser = new Browser()) {
            browser.open(agent.url());
            awaitText(browser, "#login", "needs its token");
            assertThat(browser.text("body")).doesNotContain("edge");

            browser.type("#token", "a-wrong-one");
            browser.click("#login button");
            awaitText(browser, "#problem", "does not accept this token");

            browser.type("#token", "open-sesame-0123456789");
            browser.click("#login button");
            awaitText(browser, "body", "edge", "Store", "Dead letters");
            assertThat(browser.evaluate("return location.href")).isEqualTo(agent.url() + "/");
            assertThat(agent.get("/q/metrics").status()).isEqualTo(401);
        }
    }

    private static void awaitText(Browser browser, String selector, String... texts) {
        eventually(() -> assertThat(browser.text(selector)).contains(texts));
    }
}
