package dev.sluice.server.mqtt.publish;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.text.Text;
import dev.sluice.mqtt.MqttCounters;
import dev.sluice.server.RequestMemory;
import dev.sluice.server.access.Client;
import dev.sluice.server.mqtt.outbound.OutboundSession;
import dev.sluice.server.mqtt.outbound.Peer;
import dev.sluice.server.mqtt.protocol.DisconnectException;
import dev.sluice.server.mqtt.protocol.Packet;
import dev.sluice.server.mqtt.protocol.PropertyValues;
import dev.sluice.store.disk.RefusedException;
import dev.sluice.store.disk.StoreException;
import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.mqtt.MqttMessage;
import io.netty.handler.codec.mqtt.MqttMessageType;
import io.netty.handler.codec.mqtt.MqttProperties;
import io.netty.handler.codec.mqtt.MqttPublishMessage;
import io.netty.handler.codec.mqtt.MqttReasonCodes;
import io.netty.handler.codec.mqtt.MqttVersion;
import java.util.BitSet;
import java.util.function.Function;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/** Handles the PUBLISH and PUBREL packets of one connection, and answers them in their order. */
public final class Publisher {
    /** What MQTT 5 clients are told. Some send more, which is why they are only slowed down, and only much later. */
    public static final int RECEIVE_MAXIMUM = 1_024;

    private static final int MAX_QUEUE_WEIGHT = 4 * RECEIVE_MAXIMUM;
    private static final byte SUCCESS = 0;

    private final Publishing shared;
    private final Peer peer;
    private final Runnable onProgress;
    private final AckQueue acks;
    private final Arrivals arrivals;
    private final OutboundSession session;
    private final MessageConverter.Sender sender;
    private @Nullable TopicAliases aliases;
    private @Nullable ReceivedPacketIds packetIds;

    private boolean skipsAcknowledgedMessages;
    /** Whether the messages that wait for their answers are deletes that pass other clients' messages. */
    private boolean isPassing;

    private boolean hasFailed;
    private long published;

    /** @param onProgress runs when a write has finished, or a message that had to wait is worth offering again */
    public Publisher(Publishing shared, Peer peer, OutboundSession session, Runnable onProgress) {
        this.shared = shared;
        this.peer = peer;
        this.onProgress = onProgress;
        this.acks = new AckQueue(onProgress);
        this.session = session;
        this.sender = new MessageConverter.Sender(peer.clientId());
        this.arrivals = new Arrivals(shared.appender);
    }

    /** Call this when bytes have been read, before they are added to the connection's buffer. */
    public void onRead(IntSupplier unhandledMessages) {
        arrivals.beforeRead(unhandledMessages);
    }

    /** Returns when the connection's first unhandled message has arrived. */
    public long firstArrival() {
        return arrivals.first();
    }

    /**
     * Returns false if the packet must be offered again later.
     *
     * @param memory the packet's reservation, if it has one
     */
    public boolean publish(Packet packet, Function<Packet, MqttMessage> decoder, @Nullable RequestMemory memory) {
        boolean isHandled = handle(packet, decoder, memory);
        if (isHandled) {
            arrivals.removeFirst();
        }
        return isHandled;
    }

    private boolean handle(Packet packet, Function<Packet, MqttMessage> decoder, @Nullable RequestMemory memory) {
        // A message behind a failed write would overtake that write's messages, which the client sends again.
        if (acks.hasFailedWrite() || acks.weight() >= MAX_QUEUE_WEIGHT || (packet.qos() == 2 && !arePacketIdsKnown())) {
            return false;
        }
        MqttPublishMessage decoded;
        try {
            if (packet.isTruncated()) {
                throw InvalidMessageException.overLimit(null, "it is larger than sluice.max-message-size");
            }
            decoded = (MqttPublishMessage) decoder.apply(packet);
        } catch (InvalidMessageException unread) {
            // The packet may have redefined an alias, whose later messages must not go to its earlier topic.
            closeAliases();
            refuse(packet.qos(), packet.publishId(), Refusal.of(unread));
            return true;
        }
        Publication publication = publicationOf(packet, decoded);
        int id = decoded.variableHeader().packetId();
        if (isDuplicate(publication.qos(), id, decoded.fixedHeader().isDup())) {
            return true;
        }
        try {
            return store(publication, id, memory);
        } catch (InvalidMessageException | RefusedException never) {
            refuse(publication.qos(), id, Refusal.of(never));
            return true;
        }
    }

    private Publication publicationOf(Packet packet, MqttPublishMessage decoded) {
        MqttProperties properties = decoded.variableHeader().properties();
        String topic = decoded.variableHeader().topicName();
        long alias = PropertyValues.number(properties, MqttProperties.MqttPropertyType.TOPIC_ALIAS, -1);
        if (alias >= 0) {
            aliases = aliases != null ? aliases : new TopicAliases(shared.store.memory());
            topic = aliases.resolve((int) alias, topic);
        }
        if (packet.qos() == 0
                && decoded.fixedHeader().isDup()
                && peer.version() > MqttVersion.MQTT_3_1.protocolLevel()) {
            throw DisconnectException.protocolError("it marked a message at QoS 0 as resent");
        }
        return new Publication(
                topic,
                packet.qos(),
                decoded.fixedHeader().isRetain(),
                properties,
                packet.lastBytes(decoded.content().readableBytes()));
    }

    private boolean isDuplicate(int qos, int id, boolean isResent) {
        if (qos == 2 && packetIds().contains(id)) {
            acks.add(null, MqttMessageType.PUBREC, SUCCESS, id);
            return true;
        }
        // Some clients resend on a live connection when an acknowledgement takes long, as it does on a full store.
        return (qos > 0 && skipsAcknowledgedMessages) || (qos == 1 && isResent && acks.hasPuback(id));
    }

    private boolean store(Publication publication, int id, @Nullable RequestMemory memory) {
        Client client = peer.access().client();
        if (client == null) {
            throw new DisconnectException(MqttReasonCodes.Disconnect.NOT_AUTHORIZED, "its login is no longer valid");
        }
        int qos = publication.qos();
        if (qos == 2) {
            packetIds().reserve();
        }
        MessageConverter.Routed routed = shared.converter.convert(publication, sender, client);
        // Only a delete can empty a store that retained messages have filled. It never passes the client's own
        // messages.
        boolean isDelete = routed.retain() && routed.message().size() == 0;
        if (acks.isEmpty()) {
            isPassing = isDelete && shared.appender.isShortOfRoom(routed.topic()) && shared.canRecordPassingDelete();
        } else if (isPassing && !(isDelete && shared.canRecordPassingDelete())) {
            return false;
        }
        PendingWrite write = shared.appender.offer(routed, arrivals.first(), isPassing, memory, onProgress);
        if (write == null) {
            return false;
        }
        published++;
        if (qos == 0) {
            acks.addUnacknowledged(write);
        } else {
            acks.add(write, ackOf(qos), SUCCESS, id);
        }
        if (qos == 2) {
            packetIds().add(id, write);
        }
        return true;
    }

    /** Before MQTT 5 the answer cannot say so, but without one the client would send the message again for ever. */
    private void refuse(int qos, int id, Refusal refusal) {
        published++;
        report(refusal, 1);
        if (qos > 0) {
            acks.add(null, ackOf(qos), refusal.code().byteValue(), id);
        }
    }

    private void report(Refusal refusal, int messages) {
        shared.counters.dropped(refusal.counter(), messages);
        peer.access().logRefusal("a message of " + Text.quote(peer.clientId()) + " is dropped: " + refusal.reason());
    }

    private static MqttMessageType ackOf(int qos) {
        return qos == 1 ? MqttMessageType.PUBACK : MqttMessageType.PUBREC;
    }

    /** Handles PUBREL. Returns false if the packet must be offered again later. */
    public boolean release(int id) {
        if (acks.weight() >= MAX_QUEUE_WEIGHT || !arePacketIdsKnown()) {
            return false;
        }
        byte code =
                packetIds().contains(id) ? SUCCESS : MqttReasonCodes.PubComp.PACKET_IDENTIFIER_NOT_FOUND.byteValue();
        acks.add(packetIds().release(id, shared.appender), MqttMessageType.PUBCOMP, code, id);
        return true;
    }

    /** An earlier connection that had to be given up may have left messages that still wait for a full store. */
    private boolean arePacketIdsKnown() {
        return packetIds != null || !shared.changingPacketIds.contains(peer.clientId());
    }

    private ReceivedPacketIds packetIds() {
        if (packetIds == null) {
            boolean isResumed = session.sessionPresent() && session.isStored();
            StoreException failure = shared.store.failure();
            if (failure != null && isResumed) {
                // Until the store has been reopened, it is unknown whether the write that failed has stored any ids.
                throw failure;
            }
            BitSet stored = isResumed ? shared.store.mqttInbound().packetIds(peer.clientId()) : new BitSet();
            packetIds = new ReceivedPacketIds(shared, peer.clientId(), session, stored);
        }
        return packetIds;
    }

    /** Writes the acknowledgements that are due. After a failed write there are no more. */
    public void pollAcks(ByteBuf out) {
        for (AckQueue.Run run = acks.poll(); run != null; run = acks.poll()) {
            Refusal refusal = run.write == null ? null : run.write.refusal();
            if (refusal != null) {
                onRefused(run, refusal);
            } else if (run.write != null && run.write.state() == PendingWrite.State.FAILED) {
                hasFailed = true;
                shared.counters.dropped(MqttCounters.Reason.NOT_STORED, run.unacknowledged);
            }
            if (run.size() > 0 && !hasFailed) {
                boolean hasReasonCodes = peer.version() == MqttVersion.MQTT_5.protocolLevel();
                run.writeTo(
                        out,
                        hasReasonCodes,
                        refusal == null ? SUCCESS : refusal.code().byteValue());
            }
        }
    }

    private void onRefused(AckQueue.Run run, Refusal refusal) {
        report(refusal, run.size() + run.unacknowledged);
        for (int i = 0; i < run.size(); i++) {
            if (run.type(i) == MqttMessageType.PUBREC) {
                packetIds().forget(run.packetId(i));
            }
        }
    }

    /**
     * Returns whether a write has failed. The connection must then end, so that the client sends its messages again.
     */
    public boolean hasFailed() {
        return hasFailed;
    }

    /** Returns whether all packets that were taken have been stored or refused, and answered. */
    public boolean isIdle() {
        return acks.isEmpty();
    }

    /** Returns whether the store is refusing a message that has been taken. */
    public boolean waitsForRoom() {
        return acks.waitsForRoom();
    }

    public long published() {
        return published;
    }

    /** The client has connected again while this connection still has packets. */
    public void onSuccessor(boolean isSessionResumed) {
        // In a resumed session the client resends all that has not been acknowledged.
        skipsAcknowledgedMessages = isSessionResumed;
    }

    private void closeAliases() {
        if (aliases != null) {
            aliases.close();
            aliases = null;
        }
    }

    public void close() {
        shared.appender.cancel(onProgress);
        closeAliases();
        if (packetIds != null) {
            packetIds.close();
        }
    }
}
