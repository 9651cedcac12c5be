package dev.sluice.intake;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.Names;
import dev.sluice.message.internal.TextValues;
import dev.sluice.message.internal.text.Text;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a user says about an export.
 *
 * @param clusters this agent's cluster for each renamed cluster of the export, or an empty name for none
 * @param source the exporting agent's name, for lines that do not state it
 * @param firstLine the number of the request's first line in its file
 */
public record ImportOptions(
        Map<String, String> clusters, @Nullable String source, long firstLine) {
    /** Parses a list of the form {@code old=new,other=}. */
    public static Map<String, String> parseClusters(String list) {
        Map<String, String> clusters = new HashMap<>();
        for (String pair : TextValues.parseList(list)) {
            String[] names = pair.split("=", -1);
            if (names.length != 2 || clusters.put(Names.check("clusters", names[0]), names[1]) != null) {
                throw new InvalidMessageException(
                        "clusters", Text.quote(pair) + " is not OLD=NEW or OLD=, or it names a cluster twice");
            }
        }
        return clusters;
    }

    /** Returns this agent's names for the clusters. */
    List<String> rename(List<String> exported) {
        return exported.stream()
                .map(name -> clusters.getOrDefault(name, name))
                .filter(name -> !name.isEmpty())
                .distinct()
                .toList();
    }
}
