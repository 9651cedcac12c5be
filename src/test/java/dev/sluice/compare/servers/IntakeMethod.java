package dev.sluice.compare.servers;

import static dev.sluice.testing.Harness.unchecked;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.client.Producer;
import dev.sluice.client.SluiceClient;
import dev.sluice.compare.load.Batches;
import dev.sluice.compare.load.Http;
import dev.sluice.compare.load.Load;
import dev.sluice.compare.load.StockProducer;
import dev.sluice.compare.load.Workload;
import dev.sluice.message.Message;
import dev.sluice.message.MessageBuilder;
import dev.sluice.testing.AgentProcess;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.IntFunction;

/** The ways to send messages to the agent. Each keeps the workload's number of messages in flight. */
public enum IntakeMethod {
    LINES("HTTP lines"),
    OBJECTS("message objects"),
    LIBRARY("the library"),
    LISTENER("the Kafka listener"),
    /** The command chooses its own number of messages in flight, and its start-up is part of the measured time. */
    SEND("`sluice send`");

    public final String title;

    IntakeMethod(String title) {
        this.title = title;
    }

    public String rowName() {
        return name().toLowerCase(Locale.ROOT);
    }

    /** All lines of a request share the same fields, and one command sends to only one topic. */
    public boolean supports(Workload workload) {
        return switch (this) {
            case LINES -> workload.keys == 0 && !workload.mixedTags;
            case SEND -> workload.topics == 1;
            default -> true;
        };
    }

    public Load prepare(Sluice sluice, Workload workload) throws IOException {
        return switch (this) {
            case LINES -> requests(sluice, workload, workload::line, first -> query(workload, first));
            case OBJECTS -> requests(sluice, workload, workload::object, first -> "/messages");
            case LIBRARY -> library(sluice, workload);
            case LISTENER -> StockProducer.load(sluice.listener(), workload, workload.inFlight());
            case SEND -> command(sluice, workload);
        };
    }

    private static Load requests(
            Sluice sluice, Workload workload, IntFunction<byte[]> encode, IntFunction<String> suffix)
            throws IOException {
        Batches requests = new Batches(
                workload,
                workload.perRequest(),
                encode,
                (first, body) ->
                        Http.request("POST", "/v1/topics/" + workload.topic(first) + suffix.apply(first), body));
        return Http.load(sluice.port, workload.inFlight() / workload.perRequest(), requests);
    }

    private static String query(Workload workload, int index) {
        StringBuilder query = new StringBuilder("?split=lines");
        workload.properties(index).forEach((name, value) -> query.append("&property=" + name + ":" + value));
        return query + (workload.delaySeconds == 0 ? "" : "&deliverAfter=" + workload.delaySeconds + "s");
    }

    private static Load library(Sluice sluice, Workload workload) throws IOException {
        SluiceClient client = sluice.agent.client();
        Map<String, Producer> byTopic = new HashMap<>();
        Producer[] producers = new Producer[workload.period()];
        Message[] messages = new Message[workload.period()];
        for (int i = 0; i < messages.length; i++) {
            producers[i] = byTopic.computeIfAbsent(
                    workload.topic(i),
                    topic -> unchecked(() -> client.newProducer().topic(topic).create()));
            messages[i] = message(workload, i);
        }
        return Load.windowed(
                        workload.messages,
                        workload.inFlight(),
                        i -> producers[i % messages.length].sendAsync(messages[i % messages.length]))
                .closing(client::close);
    }

    private static Message message(Workload workload, int index) {
        MessageBuilder message = Message.builder().value(workload.value(index));
        workload.properties(index).forEach(message::property);
        if (workload.keys > 0) {
            message.key(workload.key(index));
        }
        if (workload.delaySeconds > 0) {
            message.deliverAfter(Duration.ofSeconds(workload.delaySeconds));
        }
        if (!workload.tags(index).isEmpty()) {
            message.replicationClusters(workload.tags(index));
        }
        return message.build();
    }

    private static Load command(Sluice sluice, Workload workload) throws IOException {
        Path file = new Batches(workload, workload.perRequest(), workload.isPlain() ? workload::line : workload::object)
                .writeTo(Files.createTempFile(sluice.folder, "input", ""));
        // Syncs the file now, so that the kernel does not write it out during the agent's syncs.
        try (FileChannel written = FileChannel.open(file, StandardOpenOption.WRITE)) {
            written.force(true);
        }
        List<String> arguments = new ArrayList<>(List.of("send", workload.topic(0), "--file=" + file));
        if (!workload.isPlain()) {
            arguments.add("--objects");
        }
        return () -> {
            AgentProcess.CommandResult run = sluice.agent.cli(arguments.toArray(String[]::new));
            assertThat(run.exit()).as(run.err()).isZero();
        };
    }
}
