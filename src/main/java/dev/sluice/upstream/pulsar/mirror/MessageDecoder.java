package dev.sluice.upstream.pulsar.mirror;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.config.EncryptionKeys;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.text.SluiceHeaders;
import dev.sluice.upstream.UpstreamMessageBuilder;
import dev.sluice.upstream.pulsar.client.PayloadDecryptor;
import dev.sluice.upstream.pulsar.client.WrappingKey;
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

/**
 * Converts a reader's messages to stored messages. An encrypted batch arrives as one message, and is decrypted and
 * split here.
 */
final class MessageDecoder {
    private final EncryptionKeys settings;
    private final String failureAction;
    private List<WrappingKey> keys = List.of();
    private PayloadDecryptor decryptor = new PayloadDecryptor(keys);
    private long failedKeysFingerprint;
    private long failures;

    /** {@code failedKeysFingerprint} is the last value of {@link #failedKeysFingerprint()}, from the checkpoint. */
    MessageDecoder(EncryptionKeys settings, String failureAction, long failedKeysFingerprint) {
        this.settings = settings;
        this.failureAction = failureAction;
        this.failedKeysFingerprint = failedKeysFingerprint;
    }

    /** Reloads the keys, and returns whether they have changed since a message was withheld as undecryptable. */
    boolean hasNewKeys() {
        keys = settings.privateKeys().stream().map(WrappingKey::readPrivate).toList();
        decryptor = new PayloadDecryptor(keys);
        return failedKeysFingerprint != 0 && failedKeysFingerprint != fingerprint();
    }

    /** Returns the fingerprint of the keys that failed to decrypt a withheld message, or 0 if none was withheld. */
    long failedKeysFingerprint() {
        return failedKeysFingerprint;
    }

    long takeFailures() {
        long taken = failures;
        failures = 0;
        return taken;
    }

    static boolean isEncrypted(Message<byte[]> message) {
        return message.getEncryptionCtx() != null && message.getEncryptionCtx().isPresent();
    }

    void decode(Message<byte[]> message, int partition, List<StoredMessage> into) throws IOException {
        if (!isEncrypted(message)) {
            into.add(row(message, partition));
            return;
        }
        MessageMetadata metadata = ((MessageImpl<byte[]>) message).getMessageBuilder();
        ByteBuffer encrypted = ((MessageImpl<byte[]>) message).getDataBuffer().nioBuffer();
        ByteBuffer plain = decryptor.decrypt(metadata, encrypted);
        if (plain == null) {
            failures += metadata.getNumMessagesInBatch();
            if (failureAction.equals("consume")) {
                into.add(row(message, partition));
            } else if (failureAction.equals("fail")) {
                failedKeysFingerprint = fingerprint();
            }
            return;
        }
        ByteBuf payload = CompressionCodecProvider.getCompressionCodec(metadata.getCompression())
                .decode(Unpooled.wrappedBuffer(plain), metadata.getUncompressedSize());
        try {
            for (int i = 0; i < metadata.getNumMessagesInBatch(); i++) {
                into.add(row(decryptedMessage(message, metadata, payload, i), partition));
            }
        } finally {
            payload.release();
        }
    }

    private static Message<byte[]> decryptedMessage(
            Message<byte[]> encrypted, MessageMetadata metadata, ByteBuf payload, int index) throws IOException {
        SingleMessageMetadata single = metadata.hasNumMessagesInBatch() ? new SingleMessageMetadata() : null;
        ByteBuf part = single == null
                ? payload.retain()
                : Commands.deSerializeSingleMessageInBatch(payload, single, index, metadata.getNumMessagesInBatch());
        try {
            Position position = Position.of(encrypted.getMessageId());
            return MessageImpl.create(
                    encrypted.getTopicName(),
                    new BatchMessageIdImpl(position.ledger(), position.entry(), -1, index),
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
        UpstreamMessageBuilder row = new UpstreamMessageBuilder(
                partition, message.hasKey() ? message.getKeyBytes() : null, message.getData());
        message.getProperties().forEach((name, value) -> row.header(name, value.getBytes(UTF_8)));
        if (message.hasOrderingKey()) {
            row.header(SluiceHeaders.ORDERING_KEY, message.getOrderingKey());
        }
        row.sentBy(message.getProducerName(), message.getSequenceId());
        Position position = Position.of(message.getMessageId());
        return row.build(
                position.ledger(),
                position.entry(),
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
