package dev.sluice.pulsar;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.config.EncryptionKeys;
import dev.sluice.forward.Stamps;
import dev.sluice.message.StoredMessage;
import dev.sluice.table.Foreign;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import java.util.zip.CRC32;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.Schema;
import org.apache.pulsar.client.impl.BatchMessageIdImpl;
import org.apache.pulsar.client.impl.MessageImpl;
import org.apache.pulsar.common.api.proto.MessageMetadata;
import org.apache.pulsar.common.api.proto.SingleMessageMetadata;
import org.apache.pulsar.common.compression.CompressionCodecProvider;
import org.apache.pulsar.common.protocol.Commands;

/** Turns what a reader gives into rows. An encrypted batch comes as one message, and is opened here. */
final class Unpacker {
    private final EncryptionKeys settings;
    private final String failureAction;
    private List<WrappingKey> keys = List.of();
    private Crypto crypto = new Crypto(keys);
    private long failedKeys;
    private long failures;

    /** {@code failedKeys} is as {@link #failedKeys} last gave it. */
    Unpacker(EncryptionKeys settings, String failureAction, long failedKeys) {
        this.settings = settings;
        this.failureAction = failureAction;
        this.failedKeys = failedKeys;
    }

    /** Reads the keys anew, and says whether a message that was withheld might fare otherwise now. */
    boolean hasNewKeys() {
        keys = settings.privateKeys().stream().map(WrappingKey::readPrivate).toList();
        crypto = new Crypto(keys);
        return failedKeys != 0 && failedKeys != fingerprint();
    }

    /** Stands for the keys under which a message was withheld, or is 0 if none was. */
    long failedKeys() {
        return failedKeys;
    }

    long takeFailures() {
        long taken = failures;
        failures = 0;
        return taken;
    }

    static boolean isEncrypted(Message<byte[]> message) {
        return message.getEncryptionCtx() != null && message.getEncryptionCtx().isPresent();
    }

    void unpack(Message<byte[]> message, int partition, List<StoredMessage> into) throws IOException {
        if (!isEncrypted(message)) {
            into.add(row(message, partition));
            return;
        }
        MessageMetadata metadata = ((MessageImpl<byte[]>) message).getMessageBuilder();
        ByteBuffer sealed = ((MessageImpl<byte[]>) message).getDataBuffer().nioBuffer();
        ByteBuffer plain = ByteBuffer.allocate(sealed.remaining());
        if (!crypto.decrypt(() -> metadata, sealed, plain, null)) {
            failures += metadata.getNumMessagesInBatch();
            if (failureAction.equals("consume")) {
                into.add(row(message, partition));
            } else if (failureAction.equals("fail")) {
                failedKeys = fingerprint();
            }
            return;
        }
        ByteBuf payload = CompressionCodecProvider.getCompressionCodec(metadata.getCompression())
                .decode(Unpooled.wrappedBuffer(plain), metadata.getUncompressedSize());
        try {
            for (int i = 0; i < metadata.getNumMessagesInBatch(); i++) {
                into.add(row(opened(message, metadata, payload, i), partition));
            }
        } finally {
            payload.release();
        }
    }

    private static Message<byte[]> opened(Message<byte[]> sealed, MessageMetadata metadata, ByteBuf payload, int index)
            throws IOException {
        SingleMessageMetadata single = metadata.hasNumMessagesInBatch() ? new SingleMessageMetadata() : null;
        ByteBuf part = single == null
                ? payload.retain()
                : Commands.deSerializeSingleMessageInBatch(payload, single, index, metadata.getNumMessagesInBatch());
        try {
            Spot spot = Spot.of(sealed.getMessageId());
            return MessageImpl.create(
                    sealed.getTopicName(),
                    new BatchMessageIdImpl(spot.ledger(), spot.entry(), -1, index),
                    metadata,
                    single,
                    part,
                    Optional.empty(),
                    null,
                    Schema.BYTES,
                    0,
                    false,
                    0);
        } finally {
            part.release();
        }
    }

    private static StoredMessage row(Message<byte[]> message, int partition) {
        Foreign row = new Foreign(partition, message.hasKey() ? message.getKeyBytes() : null, message.getData());
        message.getProperties().forEach((name, value) -> row.header(name, value.getBytes(UTF_8)));
        if (message.hasOrderingKey()) {
            row.header(Stamps.ORDERING_KEY, message.getOrderingKey());
        }
        row.sentBy(message.getProducerName(), message.getSequenceId());
        Spot spot = Spot.of(message.getMessageId());
        return row.build(
                spot.ledger(),
                spot.entry(),
                message.getPublishTime(),
                message.getEventTime() > 0 ? message.getEventTime() : message.getPublishTime());
    }

    private long fingerprint() {
        CRC32 sum = new CRC32();
        sum.update(failureAction.getBytes(UTF_8));
        keys.forEach(key -> sum.update(key.pem));
        return sum.getValue() + 1;
    }
}
