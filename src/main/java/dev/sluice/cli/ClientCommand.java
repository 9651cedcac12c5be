package dev.sluice.cli;

import dev.sluice.cli.terminal.Terminal;
import dev.sluice.client.internal.AdminClient;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.LineReader;
import dev.sluice.message.internal.TextInput;
import dev.sluice.message.internal.text.Urls;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.StringJoiner;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** A command that talks to a running agent. */
abstract class ClientCommand implements Callable<Integer> {
    static final int EXIT_OK = 0;
    static final int EXIT_FAILURE = 1;

    @Spec
    @SuppressWarnings("NullAway.Init") // Set by picocli.
    CommandSpec spec;

    @Option(names = "--json", description = "Print JSON, one object a line.")
    boolean json;

    final Terminal out = new Terminal();

    abstract int run(AdminClient client) throws IOException;

    @Override
    public final Integer call() throws IOException {
        try (out) {
            return run(AgentOptions.of(spec).client());
        }
    }

    /** Prints the agent's response with {@code --json}, and otherwise the text. */
    final void print(Json response, String text) {
        if (json) {
            out.json(response);
        } else {
            out.text(text);
        }
    }

    static void forEachLine(AdminClient client, String method, String path, Consumer<Json> action) throws IOException {
        try (InputStream response = client.stream(method, path)) {
            LineReader lines = new LineReader(TextInput.of(response, Integer.MAX_VALUE));
            for (ByteBuffer line = lines.next(); line != null; line = lines.next()) {
                action.accept(Json.parse(Arrays.copyOfRange(line.array(), line.position(), line.limit())));
            }
        }
    }

    /** Builds a query string from alternating names and values. Pairs with a null value are left out. */
    static String query(@Nullable Object... pairs) {
        StringJoiner query = new StringJoiner("&", "?", "").setEmptyValue("");
        for (int i = 0; i < pairs.length; i += 2) {
            if (pairs[i + 1] != null) {
                query.add(pairs[i] + "=" + Urls.escape(String.valueOf(pairs[i + 1])));
            }
        }
        return query.toString();
    }
}
