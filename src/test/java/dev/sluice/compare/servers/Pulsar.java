package dev.sluice.compare.servers;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.unchecked;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;

import dev.sluice.compare.measure.ArrivalCounter;
import dev.sluice.compare.measure.ServerProcess;
import dev.sluice.message.internal.Json;
import dev.sluice.testing.Harness;
import dev.sluice.testing.Ports;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** A broker as deploy/broker runs it. */
public final class Pulsar extends ServerProcess {
    private static final int POLL_MILLIS = 50;
    private static final String TOPICS = "persistent/public/default";

    private final Set<Object> seen = new HashSet<>();

    public Pulsar() throws IOException {
        super(Harness.folder("pulsar"), Ports.take(2));
        launch(new ProcessBuilder("deploy/broker", "pulsar", Integer.toString(port), folder.toString()));
        eventually(() -> assertThatNoException().isThrownBy(() -> admin(TOPICS)));
    }

    public String url() {
        return "pulsar://127.0.0.1:" + port;
    }

    /** Makes {@link #nextBenchTopic} skip the topics that exist now. */
    public void ignoreExistingTopics() {
        seen.addAll(topics());
    }

    /**
     * Counts the messages on the next new topic of {@code sluice bench}, without the one message that the command sends
     * to open the topic.
     */
    public ArrivalCounter nextBenchTopic() {
        List<String> fresh = new ArrayList<>();
        eventually(() -> {
            topics().stream()
                    .filter(topic -> topic.contains("sluice-bench-") && seen.add(topic))
                    .forEach(fresh::add);
            assertThat(fresh).isNotEmpty();
        });
        assertThat(fresh).as("topics that are new at once; use more messages").hasSize(1);
        String stats = fresh.get(0).replace("://", "/") + "/stats";
        return new ArrivalCounter(
                () -> unchecked(() -> Json.parse(admin(stats).getBytes(UTF_8))).number("msgInCounter") - 1,
                POLL_MILLIS,
                () -> {});
    }

    private List<String> topics() {
        return unchecked(() -> Json.parse(("{\"topics\":" + admin(TOPICS) + "}").getBytes(UTF_8)))
                .list("topics")
                .stream()
                .map(Object::toString)
                .toList();
    }

    private String admin(String path) throws IOException {
        try (InputStream in = URI.create("http://127.0.0.1:" + (port + 1) + "/admin/v2/" + path)
                .toURL()
                .openStream()) {
            return new String(in.readAllBytes(), UTF_8);
        }
    }
}
