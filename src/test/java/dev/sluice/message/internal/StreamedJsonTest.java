package dev.sluice.message.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StreamedJsonTest {
    @Test
    void largeBytesAreWrittenAsSmallOnesWouldBe() {
        Random random = new Random(1);
        int[] characters = "a\"\\\n\0é€😀".codePoints().toArray();
        for (int round = 0; round < 20; round++) {
            int[] codePoints = random.ints(40_000 + random.nextInt(30_000), 0, characters.length)
                    .map(i -> characters[i])
                    .toArray();
            String text = new String(codePoints, 0, codePoints.length);
            byte[] bytes = text.getBytes(UTF_8);
            assertThat(new Json().put("a", 1L).putBytes("v", bytes).put("z", 2L).toLine())
                    .isEqualTo(
                            new Json().put("a", 1L).put("v", text).put("z", 2L).toLine());

            bytes[bytes.length - 1] = (byte) 0xC3;
            assertThat(new Json().putBytes("v", bytes).toLine())
                    .isEqualTo(new Json().put("vBase64", bytes).toLine());
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 128, 129, 1_000})
    void objectsAndArraysAreWrittenAsInlineOnesWouldBe(int size) {
        Map<String, Long> entries = new LinkedHashMap<>();
        LongStream.range(0, size).forEach(i -> entries.put("k" + i, i));
        Json inline = new Json();
        entries.forEach((name, number) -> inline.put(name, new Json().put("n", number)));
        List<Object> items = List.copyOf(entries.keySet());

        Json streamed = new Json()
                .put("object", StreamedJson.object(entries, number -> new Json().put("n", number), 0))
                .put("array", StreamedJson.array(items, 0));
        assertThat(streamed)
                .hasToString(
                        new Json().put("object", inline).put("array", items).toString());
    }
}
