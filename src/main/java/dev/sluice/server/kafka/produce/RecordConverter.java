package dev.sluice.server.kafka.produce;

import static dev.sluice.server.kafka.produce.RecordChecks.require;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.intake.AppendRequestBuilder;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Placement;
import dev.sluice.message.internal.RawMessageBuilder;
import dev.sluice.message.internal.TextValues;
import dev.sluice.message.internal.Times;
import dev.sluice.message.internal.text.SluiceHeaders;
import dev.sluice.server.kafka.protocol.ApiErrorException;
import java.nio.ByteBuffer;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.RecordBatch;
import org.jspecify.annotations.Nullable;

/**
 * Converts each record into a message, and adds it to an append request. Reserved headers set the message's other
 * fields.
 */
final class RecordConverter {
    private static final String DELIVER_AT = "sluice-deliver-at";
    private static final String DELIVER_AFTER = "sluice-deliver-after";
    private static final String CLUSTERS = "sluice-clusters";
    private static final String DISABLE_REPLICATION = "sluice-disable-replication";

    /** Large enough for the longest list of clusters. */
    private static final int MAX_TEXT_BYTES = 16 << 10;

    private final RawMessageBuilder builder = new RawMessageBuilder();
    private final Placement placement;
    private final AppendRequestBuilder request;

    RecordConverter(Placement placement, AppendRequestBuilder request) {
        this.placement = placement;
        this.request = request;
    }

    void begin(long timestamp, byte @Nullable [] key, @Nullable ByteBuffer value) {
        builder.reset().rawKey(key).rawValue(value).placement(placement);
        if (timestamp != RecordBatch.NO_TIMESTAMP) {
            try {
                builder.eventTime(timestamp);
            } catch (InvalidMessageException e) {
                throw new ApiErrorException(Errors.INVALID_TIMESTAMP, "a timestamp " + e.reason());
            }
        }
    }

    void header(String name, byte @Nullable [] value) {
        switch (name) {
            case DELIVER_AT -> builder.deliverAt(Times.parseInstant(name, text(value)));
            case DELIVER_AFTER -> builder.deliverAfter(Times.parseDuration(name, text(value)), TimeUnit.MILLISECONDS);
            case CLUSTERS -> builder.replicationClusters(TextValues.parseList(text(value)));
            case DISABLE_REPLICATION -> builder.disableReplication(TextValues.parseFlag(name, text(value)));
            case SluiceHeaders.ENCRYPTED -> builder.encrypted(TextValues.parseFlag(name, text(value)));
            case SluiceHeaders.ORDERING_KEY -> {
                if (value != null) {
                    builder.orderingKey(value);
                }
            }
            default -> builder.rawHeader(name, value);
        }
    }

    void end() {
        request.add(builder.build());
    }

    private static String text(byte @Nullable [] value) {
        require(value == null || value.length <= MAX_TEXT_BYTES, "a reserved header is too long");
        return value == null ? "" : new String(value, UTF_8);
    }
}
