package dev.sluice.testing;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.unchecked;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;

import dev.sluice.message.internal.Json;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;

/** A headless Chromium, driven through the WebDriver protocol of the chromedriver on the path. */
public final class Browser implements AutoCloseable {
    /** WebDriver's name for the id of an element. */
    private static final String ELEMENT = "element-6066-11e4-a52e-4f735466cecf";

    private final HttpClient http =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final int port = Ports.take(1);
    private final Process driver;
    private final String session;

    public Browser() throws IOException {
        driver = new ProcessBuilder("chromedriver", "--port=" + port)
                .redirectErrorStream(true)
                .redirectOutput(Harness.folder("browser").resolve("log").toFile())
                .start();
        eventually(() -> assertThatNoException().isThrownBy(() -> call("GET", "/status", new Json())));
        List<String> flags = new ArrayList<>(List.of(
                "--headless",
                "--disable-gpu",
                "--disable-dev-shm-usage",
                "--disable-component-update",
                "--hide-scrollbars",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"));
        if (System.getProperty("user.name").equals("root")) {
            flags.add("--no-sandbox");
        }
        Json wanted = new Json()
                .put("goog:chromeOptions", new Json().put("args", flags))
                .put("goog:loggingPrefs", new Json().put("browser", "WARNING"));
        Json created = call("POST", "/session", new Json().put("capabilities", new Json().put("alwaysMatch", wanted)));
        session = "/session/" + created.object("value").text("sessionId");
    }

    public void open(String url) {
        command("/url", new Json().put("url", url));
    }

    /** The text that a user sees in the first element that matches. */
    public String text(String selector) {
        return evaluate(
                "const node = document.querySelector(arguments[0]); return node?.checkVisibility() ? node.innerText : ''",
                selector);
    }

    public String evaluate(String script, String... arguments) {
        return command("/execute/sync", new Json().put("script", script).put("args", List.of(arguments)))
                .text("value");
    }

    public void click(String selector) {
        command(element(selector) + "/click", new Json());
    }

    public void type(String selector, String text) {
        command(element(selector) + "/value", new Json().put("text", text));
    }

    /** Lays the page out for a screen of this width, and saves a screenshot of the whole page. */
    public void screenshot(int width, Path file) throws IOException {
        resize(width, 600);
        resize(width, Integer.parseInt(evaluate("return String(document.documentElement.scrollHeight)")));
        Files.write(
                file,
                Base64.getDecoder()
                        .decode(call("GET", session + "/screenshot", new Json()).text("value")));
    }

    /** The warnings and errors of the page's scripts and requests, since the last call. */
    public List<String> consoleErrors() {
        return command("/se/log", new Json().put("type", "browser")).list("value").stream()
                .map(entry -> ((Json) entry).text("message"))
                .toList();
    }

    private void resize(int width, int height) {
        Json screen = new Json()
                .put("width", width)
                .put("height", height)
                .put("deviceScaleFactor", 1)
                .put("mobile", false);
        command(
                "/goog/cdp/execute",
                new Json().put("cmd", "Emulation.setDeviceMetricsOverride").put("params", screen));
    }

    private String element(String selector) {
        Json found = command("/element", new Json().put("using", "css selector").put("value", selector));
        return "/element/" + found.object("value").text(ELEMENT);
    }

    private Json command(String path, Json parameters) {
        return call("POST", session + path, parameters);
    }

    private Json call(String method, String path, Json parameters) {
        HttpRequest request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
                .method(method, HttpRequest.BodyPublishers.ofString(method.equals("POST") ? parameters.toString() : ""))
                .build();
        HttpResponse<byte[]> response = unchecked(() -> http.send(request, HttpResponse.BodyHandlers.ofByteArray()));
        Json answer = unchecked(() -> Json.parse(response.body()));
        assertThat(response.statusCode()).as(answer::toString).isEqualTo(200);
        return answer;
    }

    @Override
    public void close() {
        try {
            call("DELETE", session, new Json());
        } finally {
            driver.destroy();
        }
    }
}
