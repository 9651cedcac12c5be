package dev.sluice.reload;

import dev.sluice.message.internal.text.Text;
import java.util.ArrayList;
import java.util.List;

/**
 * What a reload did, as the names of keys. It has no values, since they may be secrets.
 *
 * @param changed the keys that were added, changed or removed, or whose file was renewed, and that are now in force
 * @param needsRestart the keys that differ from what the agent runs with, and that a reload cannot apply
 * @param overridden the keys whose edit has no effect, because an environment variable sets them
 */
public record ReloadReport(List<String> changed, List<String> needsRestart, List<String> overridden) {
    private static final int MAX_LISTED_KEYS = 50;

    /** Returns a sentence that says what changed. */
    public String summary() {
        return changed.isEmpty() ? "Reloaded, and nothing changed" : "Reloaded, and applied " + list(changed);
    }

    /** Returns a sentence for each kind of edit that had no effect. */
    public List<String> warnings() {
        List<String> warnings = new ArrayList<>();
        if (!needsRestart.isEmpty()) {
            warnings.add("Not applied until a restart: " + list(needsRestart));
        }
        if (!overridden.isEmpty()) {
            warnings.add("Not applied, because the agent's environment overrides the file: " + list(overridden));
        }
        return warnings;
    }

    private static String list(List<String> keys) {
        String listed = Text.printable(String.join(", ", keys.subList(0, Math.min(keys.size(), MAX_LISTED_KEYS))));
        return keys.size() > MAX_LISTED_KEYS ? listed + " and " + (keys.size() - MAX_LISTED_KEYS) + " more" : listed;
    }
}
