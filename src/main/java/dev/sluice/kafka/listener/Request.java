package dev.sluice.kafka.listener;

import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.function.BiFunction;
import org.apache.kafka.common.message.RequestHeaderData;
import org.apache.kafka.common.message.ResponseHeaderData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Readable;
import org.apache.kafka.common.requests.RequestUtils;

/** A request whose header has been read. Its body may be read once, and only until its handler returns. */
final class Request {
    final ApiKeys api;
    final short version;
    final Memory.Share share;

    private final ByteBuffer bytes;
    private final RequestHeaderData header;

    Request(Frames.Frame frame) {
        bytes = frame.bytes();
        share = frame.share();
        if (bytes.remaining() < 2 * Short.BYTES || !ApiKeys.hasId(bytes.getShort(0))) {
            throw new Breach("what it sent is no Kafka request");
        }
        api = ApiKeys.forId(bytes.getShort(0));
        version = bytes.getShort(Short.BYTES);
        header = read((in, unused) -> new RequestHeaderData(in, api.requestHeaderVersion(version)));
    }

    String clientId() {
        return Objects.requireNonNullElse(header.clientId(), "");
    }

    int correlationId() {
        return header.correlationId();
    }

    <T> T read(BiFunction<Readable, Short, T> parser) {
        try {
            return parser.apply(new Bounded(bytes), version);
        } catch (RuntimeException e) {
            throw new Breach(
                    "its " + this + " cannot be read: " + Objects.requireNonNullElse(e.getMessage(), "cut short"));
        }
    }

    /** Puts a null string before the body, over the end of the header. */
    void prependNull() {
        int start = bytes.position() - Short.BYTES;
        bytes.putShort(start, (short) -1).position(start);
    }

    Reply reply(ApiMessage response) {
        return reply(response, version);
    }

    Reply reply(ApiMessage response, short asVersion) {
        return Reply.of(RequestUtils.serialize(
                new ResponseHeaderData().setCorrelationId(correlationId()),
                api.responseHeaderVersion(asVersion),
                response,
                asVersion));
    }

    @Override
    public String toString() {
        return api.name + " request of version " + version;
    }

    /**
     * The generated classes make an object of every few bytes, so a large request could become gigabytes. But they
     * believe no list that is longer than what remains, and read a number or more for each item.
     */
    private static final class Bounded extends ByteBufferAccessor {
        private static final int MAX_LIST_ITEMS = 10_000;
        private static final int MAX_NUMBERS = 100_000;

        /** Bytes that are not UTF-8 come back as three each, and a response must be able to repeat the string. */
        private static final int MAX_STRING_BYTES = Short.MAX_VALUE / 3;

        private int numbers;

        Bounded(ByteBuffer bytes) {
            super(bytes);
        }

        @Override
        public int remaining() {
            return Math.min(super.remaining(), MAX_LIST_ITEMS);
        }

        @Override
        public String readString(int length) {
            if (length > MAX_STRING_BYTES) {
                throw new IllegalArgumentException("a name has more than " + MAX_STRING_BYTES + " bytes");
            }
            return super.readString(length);
        }

        @Override
        public short readShort() {
            count();
            return super.readShort();
        }

        @Override
        public int readInt() {
            count();
            return super.readInt();
        }

        @Override
        public int readUnsignedVarint() {
            count();
            return super.readUnsignedVarint();
        }

        private void count() {
            if (++numbers > MAX_NUMBERS) {
                throw new IllegalArgumentException("it has more than " + MAX_NUMBERS + " fields");
            }
        }
    }
}
