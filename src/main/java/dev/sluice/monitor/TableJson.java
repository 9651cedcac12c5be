package dev.sluice.monitor;

import dev.sluice.message.internal.Json;
import dev.sluice.table.Freshness;
import dev.sluice.table.TableStatus;
import dev.sluice.table.TableVersion;
import java.util.Map;

/** The JSON forms of a table's status, freshness and version. */
public final class TableJson {
    private TableJson() {}

    public static Json of(Map<String, TableStatus> tables) {
        Json object = new Json();
        tables.forEach((name, status) -> object.put(name, of(status)));
        return object;
    }

    public static Json of(TableStatus status) {
        Json object = new Json().put("topic", status.topic()).put("cluster", status.cluster());
        TableStatus.Details details = status.details();
        if (details == null) {
            return object.put("state", "removed");
        }
        Json settings = new Json();
        details.settings().forEach(settings::put);
        return addFreshness(object, details.freshness())
                .put("lacks", details.missedMessages())
                .put("mappingFailures", details.mappingFailures())
                .put("undecryptable", details.undecryptable())
                .put("declared", details.declared())
                .put("settings", settings);
    }

    public static Json of(TableVersion version) {
        return new Json().put("run", version.runId()).put("version", version.number());
    }

    public static Json addFreshness(Json object, Freshness freshness) {
        return object.put("state", freshness.state().toString())
                .put("since", freshness.state() == Freshness.State.OFFLINE ? freshness.since() : null)
                .put("catchingUp", freshness.activity() == Freshness.Activity.CATCHING_UP ? true : null)
                .put("rebuilding", freshness.activity() == Freshness.Activity.REBUILDING ? true : null)
                .put("error", freshness.error());
    }
}
