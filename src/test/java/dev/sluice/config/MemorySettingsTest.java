package dev.sluice.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MemorySettingsTest {
    private static MemorySettings read(String lines) {
        return Settings.read(new ConfigFile(null, lines.replace(' ', '\n'), Map.of()))
                .memory();
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            '',                                                 192, 32,  8
            sluice.max-memory=96M,                               96,  8,  2
            sluice.max-memory=128M,                             128, 16,  4
            sluice.max-memory=1G,                              1024, 32,  8
            sluice.max-message-size=1M,                         192, 32,  1
            sluice.max-message-size=16M,                        320, 32, 16
            """)
    void theLimitsFitEachOther(String lines, long memory, int request, int message) {
        assertThat(read(lines)).isEqualTo(new MemorySettings(memory << 20, request << 20, message << 20));
    }

    @ParameterizedTest
    @CsvSource({"96M, 128, 1536", "128M, 256, 3072", "192M, 512, 6144", "384M, 512, 12288"})
    void theDefaultLimitsOnConnectionsFollowTheMemory(String memory, int kafka, int mqtt) {
        Settings settings = Settings.read(new ConfigFile(null, "sluice.max-memory=" + memory, Map.of()));
        assertThat(settings.kafka().maxConnections()).isEqualTo(kafka);
        assertThat(settings.mqtt().maxConnections()).isEqualTo(mqtt);
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            sluice.max-memory=64M,                             sluice.max-memory: must be at least 100663296 bytes
            sluice.max-memory=96M sluice.max-message-size=4M,  at least 128M for this sluice.max-message-size
            sluice.max-message-size=0,                         sluice.max-message-size: must be at least 1
            """)
    void aSettingThatCannotWorkIsRefused(String lines, String error) {
        assertThatThrownBy(() -> read(lines))
                .isInstanceOf(ConfigException.class)
                .hasMessageContaining(error);
    }
}
