package dev.sluice.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.LineReader;
import dev.sluice.message.internal.TextInput;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;

/** Parses the keys of a lookup: one per line, or a JSON array of strings. */
final class LookupKeyParser {
    private final List<byte[]> keys = new ArrayList<>();
    private final boolean base64;
    private final int maxKeys;

    private LookupKeyParser(boolean base64, int maxKeys) {
        this.base64 = base64;
        this.maxKeys = maxKeys;
    }

    /** A body that starts like an array of strings is parsed as one, since curl labels every body as a form. */
    static List<byte[]> parse(byte[] body, int length, boolean json, boolean base64, int maxKeys) {
        LookupKeyParser list = new LookupKeyParser(base64, maxKeys);
        String start = new String(body, 0, Math.min(length, 64), UTF_8);
        if (json || start.matches("(?s)\uFEFF?\\s*\\[\\s*\".*")) {
            int bomBytes = start.startsWith("\uFEFF") ? 3 : 0;
            list.readArray(body, bomBytes, length - bomBytes);
        } else {
            LineReader lines = new LineReader(TextInput.of(body, length));
            for (ByteBuffer line = lines.next(); line != null; line = lines.next()) {
                list.add(Arrays.copyOfRange(line.array(), line.position(), line.limit()));
            }
        }
        return list.keys;
    }

    private void readArray(byte[] body, int offset, int length) {
        try (JsonParser parser = Json.FACTORY.createParser(body, offset, length)) {
            if (parser.nextToken() == JsonToken.START_ARRAY) {
                while (parser.nextToken() == JsonToken.VALUE_STRING
                        || parser.currentToken().isNumeric()) {
                    add(parser.getText().getBytes(UTF_8));
                }
            }
            if (parser.currentToken() != JsonToken.END_ARRAY || parser.nextToken() != null) {
                throw new InvalidMessageException(null, "expected one array of keys, as in [\"a\", \"b\"]");
            }
        } catch (JsonProcessingException e) {
            throw new InvalidMessageException(null, "not JSON: " + Json.reason(e));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void add(byte[] key) {
        if (keys.size() == maxKeys) {
            throw InvalidMessageException.overLimit(null, "a lookup has at most " + maxKeys + " keys");
        }
        try {
            keys.add(base64 ? Base64.getDecoder().decode(key) : key);
        } catch (IllegalArgumentException e) {
            throw new InvalidMessageException(null, "key " + (keys.size() + 1) + " is not base64");
        }
    }
}
