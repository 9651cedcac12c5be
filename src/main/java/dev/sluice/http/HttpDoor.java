package dev.sluice.http;

import dev.sluice.config.Settings;
import dev.sluice.forward.Forwarder;
import dev.sluice.intake.Intake;
import dev.sluice.message.Text;
import dev.sluice.monitor.Monitor;
import dev.sluice.store.Store;
import dev.sluice.table.Tables;
import io.quarkus.vertx.http.runtime.VertxHttpRecorder;
import io.vertx.core.Handler;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.ext.web.RoutingContext;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** The table of requests. It matches the raw path, since the router's tidied one would change keys such as a//b. */
public final class HttpDoor implements Handler<RoutingContext> {

    private static final Pattern HEALTH = Pattern.compile("/q/health(/[a-z]+)?/?");

    private final List<Route> routes = new ArrayList<>();
    private final Gate gate;
    private final Connections connections = new Connections();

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
        serve(routing.request(), routing::next);
    }

    /** Later requests of a connection skip Quarkus's filters and router, which would double the cost of a small one. */
    private void serveDirectly(HttpServerRequest request) {
        if (isProbe(request)) {
            VertxHttpRecorder.getRootHandler().handle(request);
        } else {
            serve(request, () -> {});
        }
    }

    private void serve(HttpServerRequest request, Runnable passToQuarkus) {
        if (Connections.isRefused(request.connection())) {
            request.connection().close();
            return;
        }
        try {
            if (isProbe(request)) {
                gate.checkProbe(request);
                passToQuarkus.run();
            } else {
                dispatch(request);
            }
        } catch (RuntimeException e) {
            Exchange.fail(request, e);
        }
    }

    private static boolean isProbe(HttpServerRequest request) {
        return request.path().startsWith("/q/")
                && HEALTH.matcher(request.path()).matches();
    }

    private void dispatch(HttpServerRequest request) {
        for (Route route : routes) {
            List<String> parts = route.method().equals(request.method()) ? route.parts(request.path()) : null;
            if (parts != null) {
                gate.check(request, route.leave());
                if (route.leave() != Route.Leave.PUBLIC) {
                    connections.admit(request.connection(), this::serveDirectly);
                }
                route.handler().accept(new Exchange(Vertx.currentContext(), request, parts, new Query(request.uri())));
                return;
            }
        }
        gate.check(request, Route.Leave.USER);
        List<String> allowed = routes.stream()
                .filter(route -> route.parts(request.path()) != null)
                .map(route -> route.method().name())
                .toList();
        if (allowed.isEmpty()) {
            throw new Problem(404, "there is nothing at " + Text.quote(request.path()) + "; try /v1/status");
        }
        request.response().putHeader(HttpHeaders.ALLOW, String.join(", ", allowed));
        throw new Problem(405, "this address takes " + String.join(" or ", allowed));
    }
}
