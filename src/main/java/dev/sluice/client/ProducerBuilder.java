package dev.sluice.client;

import dev.sluice.message.Message;
import dev.sluice.message.Names;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Settings for a {@link Producer}. */
public final class ProducerBuilder {
    record Options(
            String topic,
            @Nullable String name,
            long sendTimeoutMillis,
            long maxPendingBytes,
            long blockTimeoutMillis,
            boolean stopOnFailure) {
        /** A named producer's mark must not pass a good message that is not stored, or a resume would skip it. */
        boolean stopsAt(SluiceException failure) {
            return stopOnFailure || (name != null && !failure.isMessagesFault());
        }
    }

    private final SluiceClient client;
    private @Nullable String topic;
    private @Nullable String name;
    private long sendTimeoutMillis = 120_000;
    private long maxPendingBytes = 4 << 20;
    private long blockTimeoutMillis = 120_000;
    private boolean stopOnFailure;
    private final Set<String> encryptionKeys = new TreeSet<>();
    private @Nullable CryptoKeyReader keyReader;

    ProducerBuilder(SluiceClient client) {
        this.client = client;
    }

    public ProducerBuilder topic(String topicName) {
        topic = Names.check("topic", topicName);
        return this;
    }

    /** A named producer's sequence ids are remembered, so that the program can resume. One at a time may use a name. */
    public ProducerBuilder producerName(String producerName) {
        name = Names.check("producerName", producerName);
        return this;
    }

    /** How long to keep trying while the agent is away or full. By default two minutes; 0 is for ever. */
    public ProducerBuilder sendTimeout(long timeout, TimeUnit unit) {
        sendTimeoutMillis = unit.toMillis(timeout);
        return this;
    }

    /** The size of the buffer for messages that are not yet acknowledged. By default 4 MiB. */
    public ProducerBuilder maxPendingBytes(long bytes) {
        maxPendingBytes = bytes;
        return this;
    }

    /** How long a send waits for room in the buffer. By default two minutes; with 0 it fails at once. */
    public ProducerBuilder blockTimeout(long timeout, TimeUnit unit) {
        blockTimeoutMillis = unit.toMillis(timeout);
        return this;
    }

    /** Whether all messages after a failed one fail too, so that what is stored has no holes. By default not. */
    public ProducerBuilder stopOnFailure(boolean stop) {
        stopOnFailure = stop;
        return this;
    }

    /** Encrypts each payload, so that the holder of this key's private half can read it. There may be several. */
    public ProducerBuilder addEncryptionKey(String keyName) {
        encryptionKeys.add(keyName);
        return this;
    }

    public ProducerBuilder cryptoKeyReader(CryptoKeyReader reader) {
        keyReader = reader;
        return this;
    }

    /** The public key for every name: a path, or a {@code file:} or {@code data:} URI. */
    public ProducerBuilder defaultCryptoKeyReader(String publicKey) {
        return cryptoKeyReader(KeyFiles.of(publicKey));
    }

    public ProducerBuilder defaultCryptoKeyReader(Map<String, String> publicKeys) {
        return cryptoKeyReader(KeyFiles.of(publicKeys));
    }

    /** A named producer first asks the agent for its mark. An unnamed one needs no agent yet. */
    public Producer create() throws SluiceException {
        if (topic == null) {
            throw new IllegalStateException("a producer needs a topic");
        }
        if (encryptionKeys.isEmpty() != (keyReader == null)) {
            throw new IllegalStateException("encryption needs both addEncryptionKey and a key reader");
        }
        Sealer sealer = keyReader == null ? null : new Sealer(encryptionKeys, keyReader);
        Options options =
                new Options(topic, name, sendTimeoutMillis, maxPendingBytes, blockTimeoutMillis, stopOnFailure);
        String producerName = name;
        long mark = producerName == null
                ? Message.UNSET
                : AgentHttp.retrying(
                        System.nanoTime(),
                        sendTimeoutMillis,
                        () -> client.getLastSequenceId(options.topic, producerName));
        return Producer.start(client, options, mark, sealer);
    }
}
