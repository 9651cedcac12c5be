package dev.sluice.http;

import io.vertx.core.http.HttpMethod;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One kind of request.
 *
 * @param start what each of its paths starts with, which rules most routes out cheaply
 */
record Route(HttpMethod method, String start, Pattern path, Leave leave, Consumer<Exchange> handler) {
    /** Who may make it. */
    enum Leave {
        /** Anyone: the answer holds nothing about this agent. */
        PUBLIC,
        USER,
        /** It destroys data, so from another host it needs the admin token. */
        ADMIN
    }

    /** A request below /v1/. In its path, {} stands for one segment, and groups are the exchange's path parts. */
    static Route api(HttpMethod method, String path, Consumer<Exchange> handler) {
        return at(method, "/v1/" + path, handler);
    }

    static Route at(HttpMethod method, String path, Consumer<Exchange> handler) {
        return new Route(
                method,
                path.replaceFirst("[^\\w/-].*", "").replaceFirst(".$", ""),
                Pattern.compile(path.replace("{}", "([^/]+)"), Pattern.DOTALL),
                Leave.USER,
                handler);
    }

    Route with(Leave other) {
        return new Route(method, start, path, other, handler);
    }

    /** The groups of a path that matches, or else null. */
    @Nullable
    List<String> parts(String requested) {
        Matcher match = requested.startsWith(start) ? path.matcher(requested) : null;
        if (match == null || !match.matches()) {
            return null;
        }
        List<String> parts = new ArrayList<>(2);
        for (int group = 1; group <= match.groupCount(); group++) {
            parts.add(match.group(group));
        }
        return parts;
    }
}
