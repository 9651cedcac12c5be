package dev.sluice.server.http;

import dev.sluice.config.LiveSettings;
import dev.sluice.forward.Forwarder;
import dev.sluice.intake.Intake;
import dev.sluice.message.internal.text.Text;
import dev.sluice.monitor.Monitor;
import dev.sluice.reload.Reloader;
import dev.sluice.runtime.MemoryBudget;
import dev.sluice.runtime.Supervisor;
import dev.sluice.server.ServerTls;
import dev.sluice.server.access.Client;
import dev.sluice.server.access.ClientPolicy;
import dev.sluice.server.access.Permission;
import dev.sluice.server.http.transport.FlowControl;
import dev.sluice.store.Store;
import dev.sluice.subscription.Subscriptions;
import dev.sluice.table.Tables;
import dev.sluice.topic.TopicAdmin;
import io.quarkus.vertx.http.HttpServerOptionsCustomizer;
import io.quarkus.vertx.http.runtime.VertxHttpRecorder;
import io.vertx.core.Future;
import io.vertx.core.Handler;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/**
 * Routes HTTP requests to their handlers. Routes match the raw path, because the router's normalized path would change
 * keys such as {@code a//b}.
 */
public final class HttpListener implements Handler<RoutingContext> {

    private static final Pattern HEALTH = Pattern.compile("/q/health(/[a-z]+)?/?");

    private static final String RELOAD = "reload";

    private final List<Route> routes = new ArrayList<>();
    private final Authorizer authorizer;
    private final Reloader reloader;
    private final Answers answers;
    private final ConnectionLimits connections;

    public HttpListener(
            LiveSettings settings,
            Store store,
            Intake intake,
            Tables tables,
            Subscriptions subscriptions,
            Forwarder forwarder,
            Monitor monitor,
            Reloader reloader) {

        authorizer = new Authorizer(settings);
        ClientPolicy policy = new ClientPolicy(settings, store);
        this.reloader = reloader;
        MemoryBudget budget = store.memory();
        answers = new Answers(budget, settings.get().memory());
        connections = new ConnectionLimits(settings.get().memory());
        BodyReader messageBodies =
                new BodyReader(settings.get().memory(), budget, budget.smallRequests(), budget.requests());
        SendRequests send = new SendRequests(intake, store.messageIds(), policy, messageBodies);
        StoreRequests transfer = new StoreRequests(store, intake, messageBodies);
        TopicAdmin topicAdmin = new TopicAdmin(store, settings);
        ReadRequests read = new ReadRequests(store, topicAdmin, subscriptions);
        TopicRequests topic = new TopicRequests(settings, store, tables, forwarder, topicAdmin);
        SubscriptionRequests subscription =
                new SubscriptionRequests(store, subscriptions, monitor.subscriptions(), topicAdmin);
        TableRequests table = new TableRequests(tables, policy);
        QueryRequests queries = new QueryRequests(tables);
        RowRequests rows = new RowRequests(
                tables, new BodyReader(settings.get().memory(), budget, budget.lookups(), budget.lookups()));
        StatusRequests status = new StatusRequests(monitor);
        DelayedRequests delayed = new DelayedRequests(store, intake);
        DeadLetterRequests deadLetters = new DeadLetterRequests(store);
        ClusterRequests cluster = new ClusterRequests(settings, store, intake, forwarder);

        // Routes are tried in this order, so the most frequent requests come first.
        route(HttpMethod.POST, "topics/{}", Permission.WRITE_TOPIC, send::sendBody);
        route(HttpMethod.POST, "topics/{}/messages", Permission.WRITE_TOPIC, send::sendMessages);
        route(HttpMethod.POST, "batches", Permission.ANY_CLIENT, new BatchRequests(send, messageBodies)::send);

        route(HttpMethod.GET, "tables/{}/keys/(.*)", Permission.USE_TABLE, rows::get);
        route(HttpMethod.POST, "tables/{}/lookup", Permission.USE_TABLE, rows::lookUp);
        route(HttpMethod.GET, "tables/{}/keys", Permission.USE_TABLE, queries::scan);
        route(HttpMethod.GET, "tables/{}/count", Permission.USE_TABLE, queries::count);
        route(HttpMethod.POST, "tables/{}/refresh", Permission.USE_TABLE, table::refresh);
        route(HttpMethod.POST, "tables/{}/rebuild", Permission.DESTROY, table::rebuild);
        route(HttpMethod.GET, "tables", Permission.ANY_CLIENT, table::list);
        route(HttpMethod.GET, "tables/{}", Permission.USE_TABLE, table::describe);
        route(HttpMethod.PUT, "tables/{}", Permission.USE_TABLE, table::declare);
        route(HttpMethod.DELETE, "tables/{}", Permission.DESTROY, table::drop);

        route(HttpMethod.GET, "topics/{}/messages", Permission.READ_TOPIC, read::read);
        route(HttpMethod.POST, "topics/{}/ack", Permission.READ_TOPIC, read::acknowledge);
        route(HttpMethod.DELETE, "topics/{}/consumers/{}", Permission.READ_TOPIC, read::closeConsumer);
        route(HttpMethod.GET, "topics/{}/producers/{}", Permission.WRITE_TOPIC, send::readLastSequenceId);
        route(HttpMethod.DELETE, "topics/{}/producers/{}", Permission.DESTROY, send::resetLastSequenceId);

        route(HttpMethod.POST, "topics/{}/replay", Permission.ADMIN, topic::replay);
        route(HttpMethod.POST, "topics/{}/purge", Permission.DESTROY, topic::purge);
        route(HttpMethod.DELETE, "topics/{}", Permission.DESTROY, topic::delete);

        route(HttpMethod.GET, "topics", Permission.ANY_CLIENT, status::topics);
        route(HttpMethod.GET, "topics/{}/delivery", Permission.READ_TOPIC, status::delivery);
        route(HttpMethod.GET, "topics/{}", Permission.READ_TOPIC, status::topic);
        route(HttpMethod.GET, "subscriptions", Permission.ANY_CLIENT, subscription::list);
        route(HttpMethod.GET, "subscriptions/{}", Permission.ANY_CLIENT, subscription::show);
        route(HttpMethod.POST, "subscriptions/{}/reset", Permission.ANY_CLIENT, subscription::reset);
        route(HttpMethod.DELETE, "subscriptions/{}", Permission.ANY_CLIENT, subscription::delete);
        route(HttpMethod.GET, "status", Permission.ANY_CLIENT, status::status);
        route(HttpMethod.GET, "status/history", Permission.ANY_CLIENT, status::history);
        routes.add(Route.at(HttpMethod.GET, "/q/metrics", Permission.ANY_CLIENT, status::metrics));

        route(HttpMethod.GET, "mqtt/clients", Permission.ANY_CLIENT, status::mqttClients);
        route(HttpMethod.GET, "delayed", Permission.ANY_CLIENT, delayed::list);
        route(HttpMethod.GET, "delayed/{}", Permission.ANY_CLIENT, delayed::show);
        route(HttpMethod.DELETE, "delayed/{}", Permission.ANY_CLIENT, delayed::cancel);

        route(HttpMethod.GET, "dead-letters", Permission.ANY_CLIENT, deadLetters::list);
        route(HttpMethod.GET, "dead-letters/{}", Permission.ANY_CLIENT, deadLetters::show);
        route(HttpMethod.POST, "dead-letters/(replay)", Permission.ADMIN, deadLetters::remove);
        route(HttpMethod.POST, "dead-letters/(purge)", Permission.DESTROY, deadLetters::remove);

        route(HttpMethod.POST, "clusters/{}/(pause|resume)", Permission.ADMIN, cluster::pause);
        route(HttpMethod.POST, "clusters/{}/forget", Permission.DESTROY, cluster::forget);
        route(HttpMethod.POST, "flush", Permission.ADMIN, cluster::flush);
        route(HttpMethod.POST, RELOAD, Permission.ADMIN, new ReloadRequests(reloader)::reload);

        // An import can claim any source, and a backup has everything in the store, so both need the highest right.
        route(HttpMethod.POST, "store/import", Permission.DESTROY, transfer::importLines);
        route(HttpMethod.GET, "store/backup", Permission.DESTROY, transfer::backUp);
        routes.addAll(StaticFiles.routes());
    }

    /** Returns the options for Quarkus's HTTP server. */
    public static HttpServerOptionsCustomizer serverOptions(LiveSettings settings) {
        settings.get().access().tls().ifPresent(tls -> ServerTls.logUrlAsHttps());
        return new HttpServerOptionsCustomizer() {
            @Override
            public void customizeHttpServer(HttpServerOptions options) {
                ConnectionLimits.configure(options, settings);
            }
        };
    }

    /** Starts serving requests, ahead of Quarkus's own routes. */
    public void start(Router router) {
        var unused = Supervisor.global().watch("The threads that read answers", answers.readers());
        router.route().order(Integer.MIN_VALUE / 2).handler(this);
    }

    private void route(HttpMethod method, String path, Permission permission, Consumer<Exchange> handler) {
        routes.add(Route.api(method, path, permission, handler));
    }

    List<Route> routes() {
        return routes;
    }

    @Override
    public void handle(RoutingContext routing) {
        FlowControl.install(routing.request(), answers.budget().connections());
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
        if (ConnectionLimits.isRefused(request.connection())) {
            request.connection().close();
            return;
        }
        try {
            if (isProbe(request)) {
                authorizer.checkProbe(request);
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

    private void serve(HttpServerRequest request, Route route, List<String> parts, Client client) {
        if (route.permission() != Permission.PUBLIC) {
            connections.admit(request.connection(), this::serveDirectly);
        }
        route.handler()
                .accept(new Exchange(
                        Vertx.currentContext(), request, parts, new QueryParameters(request.uri()), answers, client));
    }

    private void reloadIfEditAllows(HttpServerRequest request, Route route) {
        Future.fromCompletionStage(reloader.editedAccess(), Vertx.currentContext())
                .map(edited -> {
                    serve(request, route, List.of(), authorizer.checkReload(request, edited.orElse(null)));
                    return true;
                })
                .onFailure(error -> Exchange.fail(request, error));
    }

    private void dispatch(HttpServerRequest request) {
        for (Route route : routes) {
            List<String> parts = route.method().equals(request.method()) ? route.match(request.path()) : null;
            if (parts != null) {
                if (route.permission() == Permission.ADMIN
                        && request.path().equals("/v1/" + RELOAD)
                        && authorizer.needsEditedSettings(request)) {
                    reloadIfEditAllows(request, route);
                } else {
                    serve(request, route, parts, authorizer.check(request, route.permission(), parts));
                }
                return;
            }
        }
        authorizer.check(request, Permission.ANY_CLIENT, List.of());
        List<String> allowed = routes.stream()
                .filter(route -> route.match(request.path()) != null)
                .map(route -> route.method().name())
                .toList();
        if (allowed.isEmpty()) {
            throw new ProblemException(404, "there is nothing at " + Text.quote(request.path()) + "; try /v1/status");
        }
        request.response().putHeader(HttpHeaders.ALLOW, String.join(", ", allowed));
        throw new ProblemException(405, "this address takes " + String.join(" or ", allowed));
    }
}
