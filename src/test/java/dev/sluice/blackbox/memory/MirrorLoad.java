package dev.sluice.blackbox.memory;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.rounds;
import static dev.sluice.testing.Harness.unchecked;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.KafkaBroker;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** A mirrored topic that gets many keys and records of the largest size. */
final class MirrorLoad {
    private final KafkaBroker kafka;
    private final String topic;
    private final int messageBytes;

    MirrorLoad(KafkaBroker kafka, int messageBytes) {
        this.kafka = kafka;
        this.topic = kafka.newTopic(1);
        this.messageBytes = messageBytes;
        kafka.limitMessageSize(topic, 2 * messageBytes);
    }

    List<String> settings() {
        return List.of("sluice.table.mirror.topic=" + topic, "sluice.table.mirror.cluster=k");
    }

    /** Returns once the mirror has all of the records. */
    void run(AgentProcess agent, Random random) {
        String last = Long.toString(random.nextLong());
        Map<String, Object> config = Map.of(
                "bootstrap.servers",
                kafka.servers(),
                "max.request.size",
                2 * messageBytes,
                "batch.size",
                512 << 10,
                "compression.type",
                random.nextBoolean() ? "zstd" : "none");
        List<Future<RecordMetadata>> sent = new ArrayList<>();
        try (var producer = new KafkaProducer<>(config, new StringSerializer(), new ByteArraySerializer())) {
            for (int i = 0; i < rounds(20_000, 200_000); i++) {
                sent.add(producer.send(new ProducerRecord<>(topic, "small-" + i, new byte[50])));
            }
            for (int i = 0; i < rounds(2, 6); i++) {
                sent.add(producer.send(
                        new ProducerRecord<>(topic, "large-" + i % 2, Payloads.binary(messageBytes, random))));
            }
            sent.add(producer.send(new ProducerRecord<>(topic, "last", last.getBytes(UTF_8))));
        }
        sent.forEach(record -> unchecked(record::get));
        eventually(() -> assertThat(Clients.untilAccepted(agent, () -> agent.get("/v1/tables/mirror/keys/last"))
                        .text())
                .isEqualTo(last));
    }
}
