package dev.sluice.server.kafka.produce;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.Placement;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClientKeyHashTest {
    @ParameterizedTest
    @CsvSource({
        "apache-kafka-java,rdkafka-replacement,MURMUR2",
        "librdkafka,oven,CRC32",
        "confluent-kafka-python,oven,CRC32",
        "confluent-kafka-go,rdkafka,CRC32",
        "confluent-kafka-dotnet,rdkafka,CRC32",
        "confluent-kafka-javascript,rdkafka,MURMUR2",
        "kgo,kgo,MURMUR2",
        "'',kafkajs,MURMUR2",
        "'',Telegraf,FNV1A",
        "sarama,oven,FNV1A",
        "'',kafka-python-producer-1,MURMUR2",
        "'',ruby-kafka,CRC32",
        "'',sarama,FNV1A",
        "'',oven,MURMUR2"
    })
    void theSoftwareDecidesAndWithoutItTheClientId(String software, String clientId, Placement.Hash hash) {
        assertThat(ClientKeyHash.of(software, clientId)).isEqualTo(hash);
    }
}
