package dev.sluice.server.kafka.group;

import dev.sluice.server.kafka.protocol.ApiErrorException;
import dev.sluice.server.kafka.protocol.Request;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import org.apache.kafka.common.message.ConsumerProtocolSubscription;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.protocol.Readable;
import org.jspecify.annotations.Nullable;

/**
 * What a consumer says about itself when it joins a group.
 *
 * @param memberId empty if the consumer has none yet
 * @param instanceId the {@code group.instance.id} of a static member
 * @param protocols each assignor that the consumer offers, with its metadata, in order of preference
 * @param topics the topics that the metadata names, or none if the protocol type is not that of consumers
 */
record JoinRequest(
        short version,
        String memberId,
        @Nullable String instanceId,
        String clientId,
        String clientHost,
        int sessionTimeoutMillis,
        int rebalanceTimeoutMillis,
        String protocolType,
        Map<String, ByteBuffer> protocols,
        Set<String> topics) {
    static final String CONSUMER_PROTOCOL = "consumer";

    private static final int MIN_SESSION_MILLIS = 1_000;

    /** The default of a broker's {@code group.max.session.timeout.ms}. */
    private static final int MAX_SESSION_MILLIS = 30 * 60_000;

    private static final int MAX_PROTOCOLS = 16;
    private static final int MAX_CLIENT_ID_CHARS = 128;

    /** Estimates of the heap that the objects around the bytes take. */
    private static final int MEMBER_BYTES = 768;

    private static final int ENTRY_BYTES = 96;

    boolean isFrom(String otherClientId, String host) {
        return clientHost.equals(host) && clientId.equals(shorten(otherClientId));
    }

    private static String shorten(String clientId) {
        return clientId.substring(0, Math.min(clientId.length(), MAX_CLIENT_ID_CHARS));
    }

    /** Throws an {@link ApiErrorException} if no group could take this request. */
    static JoinRequest of(JoinGroupRequestData data, short version, String clientId, String clientHost) {
        int sessionMillis = data.sessionTimeoutMs();
        if (sessionMillis < MIN_SESSION_MILLIS || sessionMillis > MAX_SESSION_MILLIS) {
            throw new ApiErrorException(
                    Errors.INVALID_SESSION_TIMEOUT,
                    "session.timeout.ms is " + sessionMillis + ", and must be from 1 second to 30 minutes");
        }
        if (data.protocolType().isEmpty()
                || data.protocols().isEmpty()
                || data.protocols().size() > MAX_PROTOCOLS) {
            throw new ApiErrorException(
                    Errors.INCONSISTENT_GROUP_PROTOCOL,
                    "a member must name its protocol type, and from 1 to " + MAX_PROTOCOLS + " assignors");
        }
        Map<String, ByteBuffer> protocols = new LinkedHashMap<>();
        data.protocols().forEach(offered -> protocols.putIfAbsent(offered.name(), ByteBuffer.wrap(offered.metadata())));
        Set<String> topics = new TreeSet<>();
        if (data.protocolType().equals(CONSUMER_PROTOCOL)) {
            protocols.values().forEach(metadata -> topics.addAll(topicsIn(metadata)));
        }
        return new JoinRequest(
                version,
                data.memberId(),
                data.groupInstanceId(),
                shorten(clientId),
                clientHost,
                sessionMillis,
                // Version 0 has no rebalance timeout.
                data.rebalanceTimeoutMs() > 0 ? data.rebalanceTimeoutMs() : sessionMillis,
                data.protocolType(),
                protocols,
                topics);
    }

    /** Every version of a consumer's metadata begins like version 0. A broker does not refuse what it cannot read. */
    private static List<String> topicsIn(ByteBuffer metadata) {
        try {
            Readable afterVersion = Request.bounded(metadata.duplicate().position(Short.BYTES));
            return new ConsumerProtocolSubscription(afterVersion, (short) 0).topics();
        } catch (RuntimeException unreadable) {
            return List.of();
        }
    }

    /** From version 4 on, a new member first asks for its id, so that a repeated request adds no second member. */
    boolean asksForIdFirst() {
        return version >= 4 && instanceId == null;
    }

    /** From version 9 on, a leader can be told to leave the assignment as it is. */
    boolean canSkipAssignment() {
        return version >= 9;
    }

    byte[] metadata(String protocol) {
        return Objects.requireNonNull(protocols.get(protocol)).array();
    }

    boolean hasSameProtocols(JoinRequest other) {
        return List.copyOf(protocols.entrySet()).equals(List.copyOf(other.protocols.entrySet()));
    }

    /** Estimates the memory of a member that has joined with this request. */
    long bytes() {
        long bytes = MEMBER_BYTES + 3L * clientId.length() + protocolType.length();
        bytes += instanceId == null ? 0 : instanceId.length();
        for (Map.Entry<String, ByteBuffer> protocol : protocols.entrySet()) {
            bytes += ENTRY_BYTES
                    + protocol.getKey().length()
                    + protocol.getValue().capacity();
        }
        for (String topic : topics) {
            bytes += ENTRY_BYTES + topic.length();
        }
        return bytes;
    }
}
