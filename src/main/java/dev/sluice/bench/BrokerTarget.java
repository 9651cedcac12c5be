package dev.sluice.bench;

import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * The broker that the user has named.
 *
 * @param extraSettings further settings of the cluster, such as {@code compression=lz4}
 */
public record BrokerTarget(String type, String servers, List<String> extraSettings) {
    static final String CLUSTER = "bench";
    static final String TEMPLATE = "topic-template=";

    /**
     * Returns the cluster's lines for a scratch agent's configuration. The last topic template wins. Without one, each
     * call uses new topics.
     */
    List<String> configLines(String... overrides) {
        List<String> all = new ArrayList<>(List.of("type=" + type, "servers=" + servers));
        String template = TEMPLATE + "sluice-{topic}-" + UUID.randomUUID();
        for (String setting :
                Stream.concat(extraSettings.stream(), Stream.of(overrides)).toList()) {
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
