package dev.sluice.upstream.pulsar.produce;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Utf8;
import dev.sluice.message.KeyValueEncodingType;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.MessageView;
import java.util.Arrays;
import java.util.Base64;
import java.util.Objects;
import org.apache.commons.codec.digest.MurmurHash3;

/** A message's key as Pulsar stores and hashes it: as text if possible, and otherwise in base64. Reusable. */
final class PartitionKey {
    private static final byte[] NO_BYTES = {};

    private byte[] array = NO_BYTES;
    private int offset;
    private int length = -1;
    private boolean base64;

    /** The stock router hashes an ordering key in base64. */
    static PartitionKey ofOrderingKey(MessageView message) {
        PartitionKey key = new PartitionKey();
        key.encodeBase64(Objects.requireNonNull(message.copy(message.orderingKey())));
        return key;
    }

    void read(MessageView message) {
        array = message.array();
        offset = message.key().offset();
        length = message.key().length();
        base64 = false;
        if (isPresent()
                && (message.keyValueEncoding() == KeyValueEncodingType.SEPARATED
                        || !Utf8.isWellFormed(array, offset, length))) {
            encodeBase64(Arrays.copyOfRange(array, offset, offset + length));
        }
    }

    private void encodeBase64(byte[] bytes) {
        array = Base64.getEncoder().encode(bytes);
        offset = 0;
        length = array.length;
        base64 = true;
    }

    boolean isPresent() {
        return length >= 0;
    }

    boolean isBase64() {
        return base64;
    }

    /** Writes the length as a varint, and then the text. */
    void writeTo(ByteWriter out) {
        out.varint(length).raw(array, offset, length);
    }

    /** Returns the text's {@link String#hashCode}. */
    int javaStringHash() {
        int hash = 0;
        for (int i = offset; i < offset + length; i++) {
            if (array[i] < 0) {
                return new String(array, offset, length, UTF_8).hashCode();
            }
            hash = 31 * hash + array[i];
        }
        return hash;
    }

    int murmur3Hash() {
        return MurmurHash3.hash32x86(array, offset, length, 0);
    }
}
