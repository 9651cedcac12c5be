package dev.sluice.server.http;

import com.google.common.collect.Maps;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.Names;
import dev.sluice.message.internal.text.Text;
import dev.sluice.monitor.subscription.SubscriptionJson;
import dev.sluice.monitor.subscription.SubscriptionMonitor;
import dev.sluice.server.access.Client;
import dev.sluice.server.http.transport.JsonLinesStream;
import dev.sluice.server.http.transport.ResponseBuffer;
import dev.sluice.store.LogHoles;
import dev.sluice.store.Store;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.subscription.Cursor;
import dev.sluice.subscription.Subscription;
import dev.sluice.subscription.SubscriptionException;
import dev.sluice.subscription.Subscriptions;
import dev.sluice.subscription.Update;
import dev.sluice.topic.Moment;
import dev.sluice.topic.TopicAdmin;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jboss.logging.Logger;

/** Handles the requests that list, show, reset and delete subscriptions. */
final class SubscriptionRequests {
    private static final Logger LOG = Logger.getLogger(SubscriptionRequests.class);

    private final Store store;
    private final Subscriptions subscriptions;
    private final SubscriptionMonitor monitor;
    private final TopicAdmin topics;

    SubscriptionRequests(Store store, Subscriptions subscriptions, SubscriptionMonitor monitor, TopicAdmin topics) {
        this.store = store;
        this.subscriptions = subscriptions;
        this.monitor = monitor;
        this.topics = topics;
    }

    void list(Exchange exchange) {
        Client client = exchange.client();
        Optional<String> topic = topicParameter(exchange);
        String after = exchange.query().text("after").orElse("");
        long limit = exchange.query().limit();
        exchange.query().rejectUnknown();
        Iterator<Subscription> remaining = subscriptions.after(after).iterator();
        exchange.stream(Exchange.JSON_LINES, new JsonLinesStream(limit, lines -> {
            while (lines.hasRoom() && remaining.hasNext()) {
                Subscription next = remaining.next();
                if (client.maySee(next)
                        && topic.map(name -> next.cursor(name) != null).orElse(true)) {
                    lines.add(describe(next, topic.isPresent() ? topic.get()::equals : client::mayRead));
                }
            }
        }));
    }

    void show(Exchange exchange) {
        exchange.query().rejectUnknown();
        Subscription subscription = visible(exchange);
        exchange.replyFromReader(
                Exchange.JSON, () -> ResponseBuffer.partOf(describe(subscription, exchange.client()::mayRead)));
    }

    void reset(Exchange exchange) {
        Subscription subscription = visible(exchange);
        Optional<String> topic = topicParameter(exchange);
        Optional<String> to = exchange.query().text("to");
        Optional<String> since = exchange.query().text("since");
        boolean dryRun = exchange.query().flag("dryRun");
        exchange.query().rejectUnknown();
        if (to.isPresent() == since.isPresent()) {
            throw new InvalidMessageException("to", "give either to (earliest, latest, a position or a time) or since");
        }
        List<String> names = topicsToChange(exchange.client(), subscription, topic);
        refuseSession(subscription);
        Function<String, CompletableFuture<Long>> target = to.map(text -> parseTarget(text, names))
                .orElseGet(() -> at(Moment.parse("since", since.orElseThrow())));
        exchange.keepLanes(names.size());
        Map<String, CompletableFuture<Long>> positions = new TreeMap<>();
        names.forEach(name -> positions.put(name, target.apply(name)));
        exchange.onLongResult(
                CompletableFuture.allOf(positions.values().toArray(CompletableFuture<?>[]::new)), resolved -> {
                    Map<String, Long> targets = Maps.transformValues(positions, CompletableFuture::join);
                    exchange.onLongResult(
                            exchange.onReader(() -> countSkipped(subscription, targets)),
                            skipped -> reset(exchange, subscription, targets, skipped, dryRun));
                });
    }

    private void reset(
            Exchange exchange, Subscription subscription, Map<String, Long> positions, long skipped, boolean dryRun) {
        Update update = new Update().ifResettable();
        positions.forEach(update::reset);

        Runnable reply = () -> exchange.replyFromReader(
                Exchange.JSON,
                () -> ResponseBuffer.partOf(
                        describe(subscription, positions::containsKey).put("skipped", skipped)));
        if (dryRun) {
            reply.run();
            return;
        }
        exchange.onResult(subscription.update(update), done -> {
            LOG.infof("Subscription %s was reset by %s", Text.quote(subscription.name()), exchange.client());
            reply.run();
        });
    }

    private Function<String, CompletableFuture<Long>> parseTarget(String text, List<String> names) {
        if (text.matches("\\d+") && names.size() > 1) {
            throw new InvalidMessageException(
                    "topic",
                    "a position belongs to one topic, and the subscription has " + names.size() + "; name one");
        }
        if (text.matches("-?\\d+|earliest|latest")) {
            long position =
                    switch (text) {
                        case "earliest" -> Update.EARLIEST;
                        case "latest" -> Update.LATEST;
                        default -> QueryParameters.notNegative("to", text);
                    };
            return topic -> CompletableFuture.completedFuture(position);
        }
        if (!text.matches(".*\\d.*")) {
            throw new InvalidMessageException(
                    "to", Text.quote(text) + " is not earliest, latest, a position, an age such as 2h, or a time");
        }
        return at(Moment.parse("to", text));
    }

    private Function<String, CompletableFuture<Long>> at(Moment moment) {
        return topic -> topics.positionAt(topic, moment);
    }

    /** Returns how many unacknowledged messages lie before these positions. It may read the logs. */
    private long countSkipped(Subscription subscription, Map<String, Long> positions) {
        long skipped = 0;
        for (Map.Entry<String, Long> target : positions.entrySet()) {
            TopicState topic = store.topic(target.getKey());
            Cursor cursor = subscription.cursor(target.getKey());
            long position = target.getValue();
            if (topic != null && cursor != null && position != Update.EARLIEST) {
                if (position > topic.end()) {
                    throw SubscriptionException.beyondEnd(topic.name(), position, topic.end());
                }
                PositionRange passed =
                        new PositionRange(cursor.next(), position == Update.LATEST ? topic.end() : position);
                skipped += topic.countIn(passed, LogHoles.forReaders(store, topic, passed));
            }
        }
        return skipped;
    }

    void delete(Exchange exchange) {
        Optional<String> topic = topicParameter(exchange);
        exchange.query().rejectUnknown();
        Subscription subscription = visible(exchange);
        topicsToChange(exchange.client(), subscription, topic);
        topic.ifPresent(unused -> refuseSession(subscription));
        CompletableFuture<?> deletion = topic.isPresent()
                ? subscription.update(new Update().ifResettable().unfollow(topic.get()))
                : subscription.delete();
        exchange.onResult(deletion, done -> {
            LOG.infof(
                    "%s %s was deleted by %s",
                    topic.map(name -> "Topic " + name + " of subscription").orElse("Subscription"),
                    Text.quote(subscription.name()),
                    exchange.client());
            exchange.reply(new Json().put("deleted", subscription.name()).put("topic", topic.orElse(null)));
        });
    }

    /** Checks the client's rights, and returns the given topic, or else all that the subscription has. */
    private static List<String> topicsToChange(Client client, Subscription subscription, Optional<String> topic) {
        subscription.checkUsableBy(client.subscriber());
        if (topic.isPresent() && subscription.cursor(topic.get()) == null) {
            throw SubscriptionException.notFollowed(subscription.name(), topic.get());
        }
        List<String> names = topic.map(List::of)
                .orElseGet(() -> List.copyOf(subscription.cursors().keySet()));
        if (!names.stream().allMatch(client::mayRead)) {
            // The error does not name the topic, which the client may not know of.
            throw new ProblemException(
                    403, client + " may not read all topics of this subscription; name one that it may read");
        }
        return names;
    }

    private static void refuseSession(Subscription subscription) {
        if (subscription.isSession()) {
            throw new ProblemException(400, "an MQTT session can only be deleted as a whole");
        }
    }

    private Subscription visible(Exchange exchange) {
        Subscription subscription = subscriptions.find(exchange.pathText(0));
        if (subscription == null) {
            throw SubscriptionException.notFound(exchange.pathText(0));
        }
        exchange.client().checkSee(subscription);
        return subscription;
    }

    private static Optional<String> topicParameter(Exchange exchange) {
        Optional<String> topic = exchange.query().text("topic").map(name -> Names.check("topic", name));
        topic.ifPresent(exchange.client()::checkRead);
        return topic;
    }

    private Json describe(Subscription subscription, Predicate<String> topics) {
        return SubscriptionJson.DETAILS.toJson(monitor.details(subscription, topics));
    }
}
