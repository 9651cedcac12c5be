package dev.sluice.http;

import dev.sluice.config.Settings;
import dev.sluice.forward.Forwarder;
import dev.sluice.intake.Intake;
import dev.sluice.message.Text;
import dev.sluice.monitor.Monitor;
import dev.sluice.store.Store;
import dev.sluice.table.Tables;
import io.vertx.core.Handler;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpConnection;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.ext.web.RoutingContext;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** The table of requests. It matches the raw path, since the router's tidied one would change keys such as a//b. */
public final class HttpDoor implements Handler<RoutingContext> {
    private static final long LINGER_MILLIS = 2_000;
    private static final Pattern HEALTH = Pattern.compile("/q/health(/[a-z]+)?/?");

    private final List<Route> routes = new ArrayList<>();
    private final Gate gate;
    private final Connections connections = new Connections();
    private final Set<HttpConnection> refused =
            Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

    public HttpDoor(
            Settings settings, Store store, Intake intake, Tables tables, Forwarder forwarder, Monitor monitor) {
        gate = new Gate(settings.access());
        SendRequests send = new SendRequests(intake);

        DelayedRequests delayed = new DelayedRequests(store, intake);
        DeadLetterRequests letters = new DeadLetterRequests(store);
        ClusterRequests cluster = new ClusterRequests(settings, store, forwarder);

        route(HttpMethod.POST, "topics/{}", send::sendBody);
        route(HttpMethod.POST, "topics/{}/messages", send::sendMessages);
        routes.addAll(new TableRequests(tables).routes());
        route(HttpMethod.GET, "topics/{}/messages", new ReadRequests(store)::read);
        route(HttpMethod.GET, "topics/{}/producers/{}", send::readMark);
        admin(HttpMethod.DELETE, "topics/{}/producers/{}", send::resetMark);
        routes.addAll(new StatusRequests(monitor).routes());
        route(HttpMethod.GET, "delayed", delayed::list);
        route(HttpMethod.DELETE, "delayed/{}", delayed::cancel);
        route(HttpMethod.GET, "dead-letters", letters::list);
        route(HttpMethod.GET, "dead-letters/{}", letters::show);
        route(HttpMethod.POST, "dead-letters/(replay)", letters::remove);
        admin(HttpMethod.POST, "dead-letters/(purge)", letters::remove);
        route(HttpMethod.POST, "clusters/{}/(pause|resume)", cluster::pause);
        admin(HttpMethod.POST, "clusters/{}/forget", cluster::forget);
        route(HttpMethod.POST, "flush", cluster::flush);
    }

    private void route(HttpMethod method, String path, Consumer<Exchange> handler) {
        routes.add(Route.api(method, path, handler));
    }

    private void admin(HttpMethod method, String path, Consumer<Exchange> handler) {
        routes.add(Route.api(method, path, handler).with(Route.Leave.ADMIN));
    }

    List<Route> routes() {
        return routes;
    }

    @Override
    public void handle(RoutingContext routing) {
        HttpServerRequest request = routing.request();
        if (refused.contains(request.connection())) {
            request.connection().close();
            return;
        }
        closeIfRefused(routing);
        try {
            if (request.path().startsWith("/q/")
                    && HEALTH.matcher(request.path()).matches()) {
                gate.checkProbe(request);
                routing.next();
            } else {
                dispatch(request);
            }
        } catch (RuntimeException e) {
            Exchange.fail(request, e);
        }
    }

    /**
     * What was pipelined behind a refused request must not be stored ahead of that one's retry. And a connection that
     * has not been let in must not stay.
     */
    private void closeIfRefused(RoutingContext routing) {
        HttpServerRequest request = routing.request();
        routing.addHeadersEndHandler(unused -> {
            if (request.response().getStatusCode() >= 400
                    && (request.method().equals(HttpMethod.POST) || !Connections.isAdmitted(request.connection()))) {
                refused.add(request.connection());
                request.response().putHeader(HttpHeaders.CONNECTION, HttpHeaders.CLOSE);
                // Closing on a body that is still arriving would cost the sender this answer.
                routing.vertx()
                        .setTimer(LINGER_MILLIS, timer -> request.connection().close());
                request.resume();
            }
        });
    }

    private void dispatch(HttpServerRequest request) {
        List<String> allowed = new ArrayList<>();
        for (Route route : routes) {
            Matcher path = route.path().matcher(request.path());
            if (!path.matches()) {
                continue;
            }
            if (route.method().equals(request.method())) {
                gate.check(request, route.leave());
                if (route.leave() != Route.Leave.PUBLIC) {
                    connections.admit(request.connection());
                }
                List<String> parts = IntStream.rangeClosed(1, path.groupCount())
                        .mapToObj(path::group)
                        .toList();
                route.handler().accept(new Exchange(Vertx.currentContext(), request, parts, new Query(request.uri())));
                return;
            }
            allowed.add(route.method().name());
        }
        gate.check(request, Route.Leave.USER);
        if (allowed.isEmpty()) {
            throw new Problem(404, "there is nothing at " + Text.quote(request.path()) + "; try /v1/status");
        }
        request.response().putHeader(HttpHeaders.ALLOW, String.join(", ", allowed));
        throw new Problem(405, "this address takes " + String.join(" or ", allowed));
    }
}
