package dev.sluice.client;

import dev.sluice.message.internal.Json;

/** How far a table's changes have come. Versions are comparable only within one run of the agent. */
record TableVersion(long runId, long version) {
    static final TableVersion UNKNOWN = new TableVersion(0, 0);

    static TableVersion of(Json json) {
        return new TableVersion(json.number("run"), json.number("version"));
    }

    boolean includes(TableVersion other) {
        return runId == other.runId && version >= other.version;
    }
}
