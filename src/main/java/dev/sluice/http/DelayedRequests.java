package dev.sluice.http;

import dev.sluice.intake.Intake;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Json;
import dev.sluice.message.MessageJson;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.Text;
import dev.sluice.store.Clocks;
import dev.sluice.store.DelayId;
import dev.sluice.store.Schedule;
import dev.sluice.store.Store;
import java.util.Optional;

/** Listing and cancelling delayed messages. */
final class DelayedRequests {
    private final Store store;
    private final Intake intake;

    DelayedRequests(Store store, Intake intake) {
        this.store = store;
        this.intake = intake;
    }

    void list(Exchange exchange) {
        Optional<String> topic = exchange.query().text("topic");
        long limit = exchange.query().limit();
        exchange.query().refuseOthers();
        Schedule.Heads from = store.schedule().heads().copy();
        Clocks.Now now = store.clocks().now();
        exchange.stream(
                Exchange.JSON_LINES,
                new Listing(
                        limit,
                        lines -> store.schedule().walk(from, now, entry -> {
                            if (!lines.hasRoom()) {
                                return false;
                            }
                            if (topic.orElse(entry.topic()).equals(entry.topic())) {
                                DelayId id = entry.first();
                                for (StoredMessage message : entry.messages()) {
                                    Json line =
                                            new Json().put("id", id.toString()).put("topic", entry.topic());
                                    lines.add(MessageJson.addFields(
                                            message, line.put("dueAt", now.wall() + id.millisLeft(now))));
                                    id = id.plus(1);
                                }
                            }
                            return true;
                        })));
    }

    void cancel(Exchange exchange) {
        exchange.query().refuseOthers();
        String text = exchange.pathText(0);
        DelayId id = DelayId.parse(text)
                .orElseThrow(() ->
                        new InvalidMessageException("id", Text.quote(text) + " is not the id of a delayed message"));
        exchange.replyWhen(intake.cancel(id), inTime -> {
            if (!inTime) {
                throw new Problem(404, "message " + id + " is not waiting: it has fallen due, or was cancelled before")
                        .with("cancelled", false);
            }
            return new Json().put("cancelled", true);
        });
    }
}
