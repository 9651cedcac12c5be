package dev.sluice.http;

import io.vertx.core.http.HttpMethod;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** One kind of request. */
record Route(HttpMethod method, Pattern path, Leave leave, Consumer<Exchange> handler) {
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
        return new Route(method, Pattern.compile(path.replace("{}", "([^/]+)"), Pattern.DOTALL), Leave.USER, handler);
    }

    Route with(Leave other) {
        return new Route(method, path, other, handler);
    }
}
