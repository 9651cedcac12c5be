package dev.sluice.upstream.kafka.client;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.config.ConfigFile;
import dev.sluice.config.Settings;
import java.util.Map;
import org.apache.kafka.common.record.CompressionType;
import org.junit.jupiter.api.Test;

class CompressionFallbackTest {
    private final CompressionFallback fallback =
            new CompressionFallback(Settings.read(new ConfigFile(null, "sluice.cluster.c.servers=c:1", Map.of()))
                    .clusters()
                    .get("c"));

    @Test
    void severalRefusalsOfOneCodecAreOneStep() {
        assertThat(fallback.codec()).isEqualTo(CompressionType.ZSTD);
        assertThat(fallback.stepDown(CompressionType.ZSTD)).isTrue();
        assertThat(fallback.stepDown(CompressionType.ZSTD)).isTrue();
        assertThat(fallback.codec()).isEqualTo(CompressionType.GZIP);
    }

    @Test
    void theLastStepIsNoCompression() {
        fallback.stepDown(CompressionType.ZSTD);
        assertThat(fallback.stepDown(CompressionType.GZIP)).isTrue();
        assertThat(fallback.codec()).isEqualTo(CompressionType.NONE);
        assertThat(fallback.stepDown(CompressionType.NONE)).isFalse();
    }
}
