package dev.sluice.cli;

import dev.sluice.client.SluiceClient;
import dev.sluice.message.Json;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import picocli.CommandLine.Command;

@Command(
        name = "status",
        description = "Show clusters, topics and the store.",
        footer = "%nExample:%n  sluice status --json")
final class StatusCommand extends ClientCommand {
    @Override
    int run(SluiceClient client) throws IOException {
        Json status = client.http().call("GET", "/v1/status");
        if (json) {
            out.json(status);
            return DONE;
        }
        Json store = status.object("store");
        out.text(String.format(
                Locale.ROOT,
                "%s: %,.1f of %,.0f MiB used, %s delayed",
                status.text("name"),
                store.number("usedBytes") / 1048576.0,
                store.number("maxBytes") / 1048576.0,
                Terminal.count(status.number("delayed"), "message")));
        if (store.has("error")) {
            out.text("The store has failed: " + store.text("error"));
        }
        if (status.number("unbound") > 0) {
            out.text("Waiting for a cluster to be configured: " + Terminal.count(status.number("unbound"), "message"));
        }
        Json clusters = status.object("clusters");
        table(clusters, "CLUSTER", "state", "pending", "delivered", "deadLetters", "expired", "dropped");
        for (String name : clusters.names()) {
            explain(name, clusters.object(name));
        }
        table(status.object("topics"), "TOPIC", "stored", "delayed", "shed");
        return DONE;
    }

    private void explain(String name, Json cluster) {
        String error = cluster.text("error");
        Json topics = cluster.object("topics");
        List<String> blocked = topics.names().stream()
                .filter(topic -> topics.object(topic).has("error"))
                .map(topic -> "topic " + topic + ": " + topics.object(topic).text("error"))
                .toList();
        if (!error.isEmpty() && !blocked.contains(error)) {
            out.text(name + ": " + error);
        }
        blocked.forEach(cause -> out.text(name + ": " + cause));
    }

    private void table(Json byName, String heading, String... fields) {
        if (byName.names().isEmpty()) {
            return;
        }
        List<List<String>> rows = new ArrayList<>(List.of(new ArrayList<>(List.of(heading))));
        byName.names().forEach(name -> rows.add(new ArrayList<>(List.of(name))));
        for (String field : fields) {
            rows.get(0).add(field.replaceAll("([A-Z])", " $1").toUpperCase(Locale.ROOT));
            for (List<String> row : rows.subList(1, rows.size())) {
                Json item = byName.object(row.get(0));
                row.add(
                        item.text(field).isEmpty()
                                ? String.format(Locale.ROOT, "%,d", item.number(field))
                                : item.text(field));
            }
        }
        out.text("");
        out.table(rows);
    }
}
