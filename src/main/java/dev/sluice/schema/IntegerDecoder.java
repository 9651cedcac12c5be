package dev.sluice.schema;

import com.fasterxml.jackson.core.JsonGenerator;
import java.io.IOException;

/** Pulsar's schemas INT8 to INT64, which are common for keys: a big-endian number of one to eight bytes. */
final class IntegerDecoder extends PayloadDecoder {
    @Override
    void write(Payload payload, JsonGenerator out, int maxBytes) throws IOException {
        int length = payload.data().remaining();
        if (length == 0 || length > Long.BYTES) {
            throw new DecodingException("it has " + length + " bytes, which is no integer");
        }
        writeDecimal(payload.data().array(), payload.offset(), length, 0, out);
    }
}
