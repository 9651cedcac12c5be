package dev.sluice.bench;

import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * The broker that the user has named.
 *
 * @param more further settings of the cluster, such as {@code compression=lz4}
 */
public record Target(String type, String servers, List<String> more) {
    static final String CLUSTER = "bench";
    static final String TEMPLATE = "topic-template=";

    /** A scratch agent's lines, in which the last topic template counts. By default, each call gives new topics. */
    List<String> lines(String... last) {
        List<String> all = new ArrayList<>(List.of("type=" + type, "servers=" + servers));
        String template = TEMPLATE + "sluice-{topic}-" + UUID.randomUUID();
        for (String setting : Stream.concat(more.stream(), Stream.of(last)).toList()) {
            if (setting.startsWith(TEMPLATE)) {
                template = setting;
            } else {
                all.add(setting);
            }
        }
        all.add(template);
        return all.stream()
                .map(setting -> "sluice.cluster." + CLUSTER + "." + setting)
                .toList();
    }
}
