package dev.sluice.schema;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.google.common.base.Ascii;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.text.Text;
import dev.sluice.runtime.Throwables;
import java.io.EOFException;
import java.io.IOException;

/** A payload does not match its schema, or a schema cannot be used. The message tells the user why. */
public sealed class DecodingException extends IOException permits DecodingException.TooLarge {
    private static final long serialVersionUID = 1;
    private static final int MAX_REASON_CHARS = 200;

    public DecodingException(String reason) {
        super(Text.printable(Ascii.truncate(reason, MAX_REASON_CHARS, "...")));
    }

    /** Describes the failure of a library, which may report bad input with an exception of any class. */
    static DecodingException of(Throwable error) {
        if (error instanceof DecodingException own) {
            return own;
        }
        if (error instanceof JsonProcessingException json) {
            return new DecodingException("it is not JSON: " + Json.reason(json));
        }
        return error instanceof EOFException ? cutShort() : new DecodingException(Throwables.rootMessage(error));
    }

    static DecodingException cutShort() {
        return new DecodingException("it is cut short");
    }

    /** Decoding needs more memory than the caller has allowed. */
    public static final class TooLarge extends DecodingException {
        private static final long serialVersionUID = 1;

        TooLarge(int maxBytes) {
            super("it takes more than " + maxBytes + " bytes to decode");
        }
    }
}
