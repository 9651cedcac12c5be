package dev.sluice.server.http;

import dev.sluice.server.access.Permission;
import io.vertx.core.http.HttpMethod;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A method and a path pattern, with the permission that they need and their handler.
 *
 * @param prefix the literal start of the pattern, which rules most routes out cheaply
 */
record Route(HttpMethod method, String prefix, Pattern path, Permission permission, Consumer<Exchange> handler) {

    /** Creates a route below /v1/. In the path, {} matches one segment, and groups become the exchange's path parts. */
    static Route api(HttpMethod method, String path, Permission permission, Consumer<Exchange> handler) {
        return at(method, "/v1/" + path, permission, handler);
    }

    static Route at(HttpMethod method, String path, Permission permission, Consumer<Exchange> handler) {
        return new Route(
                method,
                path.replaceFirst("[^\\w/-].*", "").replaceFirst(".$", ""),
                Pattern.compile(path.replace("{}", "([^/]+)"), Pattern.DOTALL),
                permission,
                handler);
    }

    /** Returns the pattern's groups if the path matches, and otherwise null. */
    @Nullable
    List<String> match(String requested) {
        Matcher matcher = requested.startsWith(prefix) ? path.matcher(requested) : null;
        if (matcher == null || !matcher.matches()) {
            return null;
        }
        List<String> parts = new ArrayList<>(2);
        for (int group = 1; group <= matcher.groupCount(); group++) {
            parts.add(matcher.group(group));
        }
        return parts;
    }
}
