package dev.sluice.store.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.store.log.Commit;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.KeyValueView;
import dev.sluice.store.rocks.Keys;
import java.util.Optional;

/** The name of the agent that uses the store. An export states it as the source of its messages. */
public final class AgentName {
    private AgentName() {}

    public static Optional<String> read(KeyValueView view) {
        return Optional.ofNullable(view.get(ColumnFamily.DEFAULT, Keys.AGENT_NAME))
                .map(name -> new String(name, UTF_8));
    }

    /** Writes nothing if the name is unchanged. */
    public static void write(Commit commit, String name) {
        if (!read(commit.writes()).equals(Optional.of(name))) {
            commit.writes().put(ColumnFamily.DEFAULT, Keys.AGENT_NAME, name.getBytes(UTF_8));
        }
    }
}
