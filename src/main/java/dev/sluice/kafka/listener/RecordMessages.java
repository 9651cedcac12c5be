package dev.sluice.kafka.listener;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.forward.Stamps;
import dev.sluice.intake.Submission;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.MessageBuilder;
import dev.sluice.message.NamedFields;
import dev.sluice.message.Placement;
import dev.sluice.message.Times;
import java.nio.ByteBuffer;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.RecordBatch;
import org.jspecify.annotations.Nullable;

/** Makes a message of each record, and adds it to a submission. The reserved headers become its other fields. */
final class RecordMessages {
    private static final String DELIVER_AT = "sluice-deliver-at";
    private static final String DELIVER_AFTER = "sluice-deliver-after";
    private static final String CLUSTERS = "sluice-clusters";
    private static final String DISABLE_REPLICATION = "sluice-disable-replication";

    /** Room for the longest list of clusters. */
    private static final int MAX_TEXT_BYTES = 16 << 10;

    private final MessageBuilder builder = new MessageBuilder();
    private final Placement placement;
    private final Submission submission;

    RecordMessages(Placement placement, Submission submission) {
        this.placement = placement;
        this.submission = submission;
    }

    void begin(long timestamp, byte @Nullable [] key, @Nullable ByteBuffer value) {
        builder.reset().foreignContent(key, value).placement(placement);
        if (timestamp != RecordBatch.NO_TIMESTAMP) {
            try {
                builder.eventTime(timestamp);
            } catch (InvalidMessageException e) {
                throw new Rejection(Errors.INVALID_TIMESTAMP, "a timestamp " + e.reason());
            }
        }
    }

    void header(String name, byte @Nullable [] value) {
        switch (name) {
            case DELIVER_AT -> builder.deliverAt(Times.instant(name, text(value)));
            case DELIVER_AFTER -> builder.deliverAfter(Times.duration(name, text(value)), TimeUnit.MILLISECONDS);
            case CLUSTERS -> builder.replicationClusters(NamedFields.names(text(value)));
            case DISABLE_REPLICATION -> builder.disableReplication(NamedFields.flag(name, text(value)));
            case Stamps.ENCRYPTED -> builder.encrypted(NamedFields.flag(name, text(value)));
            case Stamps.ORDERING_KEY -> {
                if (value != null) {
                    builder.orderingKey(value);
                }
            }
            default -> builder.foreignHeader(name, value);
        }
    }

    void end() {
        submission.add(builder.build());
    }

    private static String text(byte @Nullable [] value) {
        BatchReader.require(value == null || value.length <= MAX_TEXT_BYTES, "a reserved header is too long");
        return value == null ? "" : new String(value, UTF_8);
    }
}
