package dev.sluice.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.config.ConfigFile;
import dev.sluice.config.Settings;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.MessageJson;
import dev.sluice.store.OfflineStore;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.log.LaneCounter;
import dev.sluice.store.log.LaneState;
import dev.sluice.store.log.TopicState;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
        name = "store",
        description = "Work on the store of a stopped agent.",
        footer = "%nExample:%n  sluice store inspect",
        subcommands = {
            StoreCommand.Inspect.class,
            StoreCommand.Verify.class,
            StoreCommand.Export.class,
            StoreCommand.Reset.class
        })
final class StoreCommand {
    abstract static class Action implements Callable<Integer> {
        @Spec
        @SuppressWarnings("NullAway.Init") // Set by picocli.
        CommandSpec spec;

        @Option(names = "--path", paramLabel = "FOLDER", description = "The store. By default as in the configuration.")
        @Nullable
        Path path;

        @Option(names = "--json", description = "Print JSON, one object a line.")
        boolean json;

        final Terminal out = new Terminal();

        abstract int run(OfflineStore store) throws IOException;

        @Override
        public final Integer call() throws IOException {
            Path folder = path != null ? path : Settings.storePath(ConfigFile.find(AgentOptions.of(spec).config));
            try (out;
                    OfflineStore store = open(folder)) {
                return run(store);
            }
        }

        OfflineStore open(Path folder) {
            return OfflineStore.open(folder);
        }
    }

    @Command(
            name = "inspect",
            description = "Show what the store holds.",
            footer = "%nExample:%n  sluice store inspect")
    static final class Inspect extends Action {
        @Override
        int run(OfflineStore store) {
            if (json) {
                out.json(toJson(store));
            } else {
                print(store);
            }
            return ClientCommand.EXIT_OK;
        }

        private void print(OfflineStore store) {
            List<List<String>> rows = new ArrayList<>(List.of(List.of("TOPIC", "STORED", "DELAYED", "PENDING")));
            for (TopicState topic : store.topics()) {
                StringJoiner pending = new StringJoiner(", ").setEmptyValue("-");
                topic.lanes()
                        .forEach(
                                (cluster, lane) -> pending.add(TopicState.displayName(cluster) + " " + lane.pending()));
                rows.add(List.of(
                        topic.name(),
                        Long.toString(topic.stored()),
                        Long.toString(topic.delayed()),
                        pending.toString()));
            }
            out.text("Format " + store.formatVersion() + ", " + Terminal.count(store.bytes(), "byte"));
            out.table(rows);
            store.damageReports().forEach(out::text);
        }

        private static Json toJson(OfflineStore store) {
            Json topics = new Json();
            store.topics().forEach(topic -> topics.put(topic.name(), toJson(topic)));
            return new Json()
                    .put("format", store.formatVersion())
                    .put("bytes", store.bytes())
                    .put("topics", topics)
                    .put("damage", store.damageReports());
        }

        private static Json toJson(TopicState topic) {
            Json lanes = new Json();
            topic.lanes().forEach((cluster, lane) -> lanes.put(TopicState.displayName(cluster), toJson(lane)));
            return new Json()
                    .put("stored", topic.stored())
                    .put("delayed", topic.delayed())
                    .put("bytes", topic.bytes())
                    .put("nextPosition", topic.end())
                    .put("clusters", lanes);
        }

        private static Json toJson(LaneState lane) {
            return new Json()
                    .put("pending", lane.pending())
                    .put("delivered", lane.count(LaneCounter.DELIVERED))
                    .put("deadLetters", lane.count(LaneCounter.DEAD_LETTERS))
                    .put("lost", lane.count(LaneCounter.LOST));
        }
    }

    @Command(
            name = "verify",
            description = "Read the whole store, and fail if any of it is damaged.",
            footer = "%nExample:%n  sluice store verify")
    static final class Verify extends Action {
        @Override
        int run(OfflineStore store) throws IOException {
            List<String> findings = store.verify();
            if (json) {
                out.json(new Json().put("sound", findings.isEmpty()).put("findings", findings));
            } else {
                findings.forEach(out::text);
                out.text(
                        findings.isEmpty()
                                ? "The store is sound."
                                : "The store is damaged. An agent repairs it on meeting the damage, and keeps what is readable.");
            }
            return findings.isEmpty() ? ClientCommand.EXIT_OK : ClientCommand.EXIT_FAILURE;
        }
    }

    @Command(
            name = "export",
            description = "Print the stored and delayed messages and the dead letters, one JSON object a line.",
            footer = "%nExample:%n  sluice store export readings > readings.jsonl")
    static final class Export extends Action {
        @Parameters(paramLabel = "TOPIC", arity = "0..1", description = "By default all.")
        @Nullable
        String only;

        @Override
        int run(OfflineStore store) {
            List<TopicState> topics =
                    store.topics().stream().filter(topic -> wants(topic.name())).toList();
            if (topics.isEmpty() && only != null) {
                Terminal.error("the store has no topic named " + only);
                return ClientCommand.EXIT_FAILURE;
            }
            for (TopicState topic : topics) {
                store.forEachMessage(topic, message -> print(topic.name(), "stored", MessageJson.of(message)));
                store.forEachDeadLetter(
                        topic,
                        deadLetter -> print(
                                topic.name(),
                                "deadLetter",
                                MessageJson.of(deadLetter.message())
                                        .put("cluster", deadLetter.cluster())
                                        .put("reason", deadLetter.reason())));
            }
            if (!topics.isEmpty()) {
                store.forEachDelayed(
                        (topic, message) -> print(topic, "delayed", MessageJson.addFields(message, new Json())));
            }
            return ClientCommand.EXIT_OK;
        }

        private boolean wants(String topic) {
            return only == null || only.equals(topic);
        }

        private void print(String topic, String state, Json message) {
            if (wants(topic)) {
                out.json(message.put("topic", topic).put("state", state));
            }
        }
    }

    @Command(
            name = "reset",
            description = "Discard all that the store holds, as before making a disk image. It asks first.",
            footer = "%nExample:%n  sluice store reset --yes")
    static final class Reset extends Action {
        @Option(names = "--yes", description = "Do not ask.")
        boolean yes;

        @Override
        OfflineStore open(Path folder) {
            return OfflineStore.openForReset(folder);
        }

        @Override
        int run(OfflineStore store) throws IOException {
            if (!yes && !confirms(store)) {
                Terminal.error("nothing was discarded; answer yes, or pass --yes");
                return ClientCommand.EXIT_FAILURE;
            }
            store.reset();
            if (json) {
                out.json(new Json().put("reset", true));
            } else {
                out.text("The store is empty.");
            }
            return ClientCommand.EXIT_OK;
        }

        private static boolean confirms(OfflineStore store) throws IOException {
            Terminal.note("This discards for good " + contents(store) + ", and all tables. Type yes to go on:");
            String answer = new BufferedReader(new InputStreamReader(System.in, UTF_8)).readLine();
            return answer != null && answer.strip().equalsIgnoreCase("yes");
        }

        private static String contents(OfflineStore store) {
            try {
                List<TopicState> topics = store.topics();
                long messages = topics.stream()
                        .mapToLong(topic -> topic.stored() + topic.delayed())
                        .sum();
                long pending = topics.stream()
                        .flatMap(topic -> topic.lanes().values().stream())
                        .mapToLong(LaneState::pending)
                        .sum();
                return Terminal.count(messages, "message") + " (" + pending
                        + " deliveries are pending), all dead letters";
            } catch (StoreException e) {
                return "all messages, which cannot be counted (" + e.getMessage() + ")";
            }
        }
    }
}
