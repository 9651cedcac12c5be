package dev.sluice;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;

import dev.sluice.config.ConfigFile;
import dev.sluice.config.Settings;
import dev.sluice.testing.ManualPage;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What can be checked of the manual without running it. */
class ManualTest {
    @ParameterizedTest
    @MethodSource("dev.sluice.testing.ManualPage#pages")
    void everyLinkHasATarget(ManualPage page) {
        for (String link : page.findAll("]\\((?!http)([^)\\s]+)\\)")) {
            String[] parts = link.split("#", 2);
            Path target = parts[0].isEmpty() ? page.file() : page.file().resolveSibling(parts[0]);
            assertThat(target).as(link).exists();
            if (parts.length > 1) {
                assertThat(new ManualPage(target).findAll("(?m)^#+ (.*)"))
                        .as(link)
                        .map(heading -> heading.toLowerCase(Locale.ROOT)
                                .replaceAll("[^\\w -]", "")
                                .replace(' ', '-'))
                        .contains(parts[1]);
            }
        }
    }

    /**
     * An example may assume that a cluster named cloud is configured. One without the agent's keys is for a client or
     * broker.
     */
    @ParameterizedTest
    @MethodSource("dev.sluice.testing.ManualPage#pages")
    void everyExampleOfAConfigurationIsValid(ManualPage page) {
        for (String block : page.blocks("properties")) {
            if (!block.contains("sluice.") && !block.contains("quarkus.")) {
                continue;
            }
            String cloud = block.contains("cloud.servers") ? "" : "sluice.cluster.cloud.servers=broker:9092\n";
            assertThatNoException()
                    .as(block)
                    .isThrownBy(() -> Settings.read(new ConfigFile(null, cloud + block, Map.of())));
        }
    }
}
