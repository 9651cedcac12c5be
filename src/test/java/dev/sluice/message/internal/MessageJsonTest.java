package dev.sluice.message.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.Message;
import dev.sluice.message.MessageBuilder;
import org.junit.jupiter.api.Test;

class MessageJsonTest {
    @Test
    void propertiesThatAnObjectCannotHoldAreAlsoListedExactly() {
        assertThat(headers(Message.builder().property("a", "1").property("b", null)))
                .isEqualTo("[]");
        assertThat(headers(Message.builder().property("a", "1").header("a", null)))
                .isEqualTo("[{\"name\":\"a\",\"value\":\"1\"}, {\"name\":\"a\"}]");
        assertThat(headers(Message.builder().header("a", new byte[] {-1})))
                .isEqualTo("[{\"name\":\"a\",\"valueBase64\":\"/w==\"}]");
    }

    private static String headers(MessageBuilder message) {
        return MessageJson.addFields(message.build(), new Json())
                .list("headers")
                .toString();
    }
}
