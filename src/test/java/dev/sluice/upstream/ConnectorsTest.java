package dev.sluice.upstream;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.config.ConfigFile;
import dev.sluice.config.Settings;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConnectorsTest {
    @ParameterizedTest
    @CsvSource({"host:9092, KafkaConnector", "pulsar://host, PulsarConnector"})
    void eachTypeOfClusterHasItsConnector(String servers, String connector) {
        Settings settings = Settings.read(new ConfigFile(null, "sluice.cluster.c.servers=" + servers, Map.of()));
        assertThat(Connectors.forCluster(settings.clusters().get("c"))
                        .getClass()
                        .getSimpleName())
                .isEqualTo(connector);
    }
}
