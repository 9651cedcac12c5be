package dev.sluice.server.kafka.produce;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.internal.ByteWriter;
import dev.sluice.server.kafka.protocol.Request;
import dev.sluice.server.kafka.protocol.Response;
import java.nio.ByteBuffer;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.message.ProduceResponseData.TopicProduceResponse;

/** Parses Produce requests and encodes their responses, including versions 0 to 2, which kafka-clients has dropped. */
final class ProduceCodec {
    private static final short MIN_GENERATED_VERSION = 3;

    private ProduceCodec() {}

    static ProduceRequestData parse(Request request) {
        if (request.version < MIN_GENERATED_VERSION) {
            // The older versions differ only in having no transactional id.
            return request.readWithNullStringFirst(
                    (body, version) -> new ProduceRequestData(body, MIN_GENERATED_VERSION));
        }
        return request.read(ProduceRequestData::new);
    }

    static Response encode(Request request, ProduceResponseData response) {
        if (request.version >= MIN_GENERATED_VERSION) {
            return request.respond(response);
        }
        ByteWriter out = new ByteWriter().fixed(request.correlationId(), Integer.BYTES);
        out.fixed(response.responses().size(), Integer.BYTES);
        for (TopicProduceResponse topic : response.responses()) {
            byte[] name = topic.name().getBytes(UTF_8);
            out.fixed(name.length, Short.BYTES).raw(name);
            out.fixed(topic.partitionResponses().size(), Integer.BYTES);
            for (PartitionProduceResponse partition : topic.partitionResponses()) {
                out.fixed(partition.index(), Integer.BYTES)
                        .fixed(partition.errorCode(), Short.BYTES)
                        .fixed(partition.baseOffset(), Long.BYTES);
                if (request.version >= 2) {
                    out.fixed(partition.logAppendTimeMs(), Long.BYTES);
                }
            }
        }
        if (request.version >= 1) {
            out.fixed(response.throttleTimeMs(), Integer.BYTES);
        }
        return Response.of(ByteBuffer.wrap(out.array(), 0, out.size()));
    }
}
