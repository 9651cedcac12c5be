package dev.sluice.http;

import dev.sluice.forward.LetterRange;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Json;
import dev.sluice.message.MessageJson;
import dev.sluice.message.Text;
import dev.sluice.store.DeadLetters.Letter;
import dev.sluice.store.Store;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Listing, showing, replaying and purging dead letters. */
final class DeadLetterRequests {
    private static final Pattern ID = Pattern.compile("([^:]+):([^:]+):(\\d{1,18})");

    private final Store store;

    DeadLetterRequests(Store store) {
        this.store = store;
    }

    void list(Exchange exchange) {
        long limit = exchange.query().limit();
        Deque<LetterRange> left = new ArrayDeque<>(selected(exchange.query()));
        exchange.stream(Exchange.JSON_LINES, new Listing(limit, lines -> {
            while (lines.hasRoom() && !left.isEmpty()) {
                LetterRange range = left.removeFirst();
                store.deadLetters().scan(range.cluster(), range.topic(), range.from(), range.to(), letter -> {
                    boolean room = lines.add(
                            describe(letter).put("size", letter.message().size()));
                    if (!room) {
                        left.addFirst(range.after(letter.position()));
                    }
                    return room;
                });
            }
        }));
    }

    void show(Exchange exchange) {
        exchange.query().refuseOthers();
        String id = exchange.pathText(0);
        List<Letter> found = new ArrayList<>();
        named(id)
                .forEach(range ->
                        store.deadLetters().scan(range.cluster(), range.topic(), range.from(), range.to(), found::add));
        Letter letter = found.stream().findFirst().orElseThrow(() -> missing(id));
        exchange.reply(describe(letter).put("message", MessageJson.of(letter.message())));
    }

    void remove(Exchange exchange) {
        boolean replay = exchange.pathText(0).equals("replay");
        Optional<String> id = exchange.query().text("id");
        if (id.isPresent()) {
            exchange.query().refuseOthers();
        }
        List<LetterRange> ranges = id.map(this::named).orElseGet(() -> selected(exchange.query()));
        exchange.replyWhen(LetterRange.remove(store, ranges, replay), count -> {
            if (count == 0 && id.isPresent()) {
                throw missing(id.get());
            }
            return new Json().put(replay ? "replayed" : "purged", count);
        });
    }

    private List<LetterRange> selected(Query query) {
        List<LetterRange> ranges =
                LetterRange.select(store, query.text("cluster"), query.text("topic"), Optional.empty());
        query.refuseOthers();
        return ranges;
    }

    private List<LetterRange> named(String id) {
        Matcher parts = ID.matcher(id);
        if (!parts.matches()) {
            throw new InvalidMessageException("id", Text.quote(id) + " is not of the form cluster:topic:position");
        }
        return LetterRange.select(
                store,
                Optional.of(parts.group(1)),
                Optional.of(parts.group(2)),
                Optional.of(Long.valueOf(parts.group(3))));
    }

    private static Json describe(Letter letter) {
        return new Json()
                .put("id", letter.cluster() + ":" + letter.topic() + ":" + letter.position())
                .put("cluster", letter.cluster())
                .put("topic", letter.topic())
                .put("time", letter.time())
                .put("reason", letter.reason());
    }

    private static Problem missing(String id) {
        return new Problem(404, "there is no dead letter " + Text.quote(id));
    }
}
