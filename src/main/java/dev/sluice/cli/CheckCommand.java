package dev.sluice.cli;

import dev.sluice.Agent;
import dev.sluice.cli.terminal.Terminal;
import dev.sluice.cli.terminal.Terminal.Color;
import dev.sluice.client.SluiceException;
import dev.sluice.config.AccessSettings;
import dev.sluice.config.ClusterSettings;
import dev.sluice.config.ConfigException;
import dev.sluice.config.ConfigFile;
import dev.sluice.config.Settings;
import dev.sluice.config.TableSettings;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.Names;
import dev.sluice.monitor.ClusterStatus;
import dev.sluice.monitor.LaneStatus;
import dev.sluice.monitor.StatusJson;
import dev.sluice.upstream.ClusterInspector;
import dev.sluice.upstream.ClusterInspector.Topic;
import dev.sluice.upstream.ClusterInspector.Use;
import dev.sluice.upstream.Connectors;
import dev.sluice.upstream.Finding;
import dev.sluice.upstream.check.ClusterCheck;
import dev.sluice.upstream.check.FileCheck;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
        name = "check",
        description = "Check the configuration, then try each cluster step by step and say what to change."
                + " It sends no message, and may run beside the agent.",
        footer = "%nExamples:%n  sluice check%n  sluice check cloud --topic readings%n"
                + "  sluice check --offline --config new.properties")
final class CheckCommand implements Callable<Integer> {
    /** Each topic costs round trips, and a problem with one of many topics usually affects them all. */
    private static final int MAX_TOPICS_IN_USE = 20;

    @Spec
    @SuppressWarnings("NullAway.Init") // Set by picocli.
    CommandSpec spec;

    @Parameters(paramLabel = "CLUSTER", description = "Only these clusters.")
    List<String> only = new ArrayList<>();

    @Option(names = "--offline", description = "Check only the configuration and the files that it names.")
    boolean offline;

    @Option(
            names = "--topic",
            paramLabel = "TOPIC",
            description = "Also this topic, besides those that are configured or that the running agent has.")
    List<String> topics = new ArrayList<>();

    @Option(names = "--json", description = "Print JSON, one object a line.")
    boolean json;

    private final Terminal out = new Terminal();
    private boolean failed;

    @Override
    public Integer call() throws InterruptedException {
        topics.forEach(topic -> Names.check("--topic", topic));
        try (out) {
            Settings settings = readSettings();
            if (settings != null && offline) {
                settings.clusters()
                        .forEach((name, cluster) ->
                                FileCheck.ofCluster(cluster, false).forEach(finding -> print(name, finding)));
            } else if (settings != null) {
                checkClusters(settings);
            }
        }
        return failed ? ClientCommand.EXIT_FAILURE : ClientCommand.EXIT_OK;
    }

    private @Nullable Settings readSettings() {
        // The clients would log every retry. The findings report each problem once.
        Logger.getLogger("").setLevel(Level.OFF);
        try {
            ConfigFile file = ConfigFile.find(AgentOptions.of(spec).config);
            Optional<ConfigFile> withoutLogin = AccessSettings.withoutLoginVariable(file);
            Settings settings = Settings.read(withoutLogin.orElse(file));
            Agent.check(settings);
            String valid =
                    file.path().map(path -> path + " is valid").orElse("there is no file, so the defaults apply");
            print(null, Finding.ok("config", valid));
            if (withoutLogin.isPresent()) {
                print(
                        null,
                        Finding.warning(
                                "config",
                                "SLUICE_TOKEN holds a client's token, so it was not taken for sluice.token",
                                "Unset it before you start the agent from this shell."));
            }
            FileCheck.ofListeners(settings.access()).forEach(finding -> print(null, finding));
            return settings;
        } catch (ConfigException e) {
            print(null, new Finding("config", Finding.Verdict.FAILED, Terminal.describe(e), null));
            return null;
        }
    }

    private void checkClusters(Settings settings) throws InterruptedException {
        for (String name : only) {
            if (!settings.clusters().containsKey(name)) {
                throw new InvalidMessageException(
                        null, Settings.unknownCluster(name, settings.clusters().keySet()));
            }
        }
        if (settings.clusters().isEmpty()) {
            print(
                    null,
                    Finding.warning(
                            "config",
                            "there is no cluster, so messages only wait",
                            "Set sluice.cluster.NAME.servers."));
        }
        Map<String, ClusterStatus> running = runningClusters();
        for (ClusterSettings cluster : settings.clusters().values()) {
            if (only.isEmpty() || only.contains(cluster.name())) {
                ClusterStatus status = running.get(cluster.name());
                check(settings, cluster, status == null ? Map.of() : status.lanes());
            }
        }
    }

    private void check(Settings settings, ClusterSettings cluster, Map<String, LaneStatus> lanes)
            throws InterruptedException {
        if (!json) {
            out.text("");
            out.text("%s (%s at %s)".formatted(cluster.name(), cluster.type(), cluster.servers()));
            out.flush();
        }
        try (ClusterInspector inspector = Connectors.forCluster(cluster).newInspector(cluster, settings.name())) {
            new ClusterCheck(cluster, inspector, finding -> print(cluster.name(), finding))
                    .run(topicsOf(settings, cluster, lanes));
        }
    }

    private List<Topic> topicsOf(Settings settings, ClusterSettings cluster, Map<String, LaneStatus> lanes) {
        Stream<String> configured = Stream.concat(
                        settings.topics().keySet().stream(), tableTopics(settings, Optional.empty()))
                .filter(topic -> settings.clustersOf(topic).contains(cluster.name()));
        Stream<String> inUse = lanes.entrySet().stream()
                .sorted(Comparator.comparingLong(
                        lane -> -lane.getValue().backlog().counts().pending()))
                .limit(MAX_TOPICS_IN_USE)
                .map(Map.Entry::getKey);
        Stream<String> reports = cluster.statusTopic().stream().map(upstream -> ClusterSettings.STATUS);
        Stream<Topic> written = Stream.of(topics.stream(), configured, inUse, reports)
                .flatMap(names -> names)
                .map(topic -> new Topic(cluster.upstreamTopic(topic), Use.WRITE));
        Stream<Topic> mirrored =
                tableTopics(settings, Optional.of(cluster.name())).map(topic -> new Topic(topic, Use.READ));
        return Stream.concat(written, mirrored).distinct().toList();
    }

    /** Returns the topics of the tables that mirror the cluster, or of the local tables if {@code cluster} is empty. */
    private static Stream<String> tableTopics(Settings settings, Optional<String> cluster) {
        return settings.tables().values().stream()
                .filter(table -> table.cluster().equals(cluster))
                .map(TableSettings::topic);
    }

    /** Topics need no declaration, so only a running agent knows them all. */
    private Map<String, ClusterStatus> runningClusters() {
        try {
            return StatusJson.AGENT
                    .fromJson(AgentOptions.of(spec).client().call("GET", "/v1/status"))
                    .clusters();
        } catch (SluiceException notRunning) {
            return Map.of();
        }
    }

    private void print(@Nullable String cluster, Finding finding) {
        failed |= finding.isFailure();
        String verdict = finding.verdict().name().toLowerCase(Locale.ROOT);
        if (json) {
            out.json(new Json()
                    .put("cluster", cluster)
                    .put("step", finding.step())
                    .put("result", verdict)
                    .put("detail", finding.detail())
                    .put("advice", finding.advice()));
        } else {
            String columns = "%-7s  %-10s  %s";
            out.text(columns.formatted(verdict, finding.step(), finding.detail()), toneOf(finding));
            if (finding.advice() != null) {
                out.text(columns.formatted("", "", finding.advice()));
            }
        }
        out.flush();
    }

    private static Color toneOf(Finding finding) {
        return switch (finding.verdict()) {
            case OK -> Color.GREEN;
            case WARNING -> Color.YELLOW;
            case FAILED -> Color.RED;
        };
    }
}
