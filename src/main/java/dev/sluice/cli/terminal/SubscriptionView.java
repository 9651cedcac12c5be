package dev.sluice.cli.terminal;

import dev.sluice.monitor.format.Units;
import dev.sluice.monitor.subscription.CursorStatus;
import dev.sluice.monitor.subscription.Lag;
import dev.sluice.monitor.subscription.SubscriptionOverview;
import dev.sluice.monitor.subscription.SubscriptionStatus;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Lays out subscriptions for people. Each table's first row has the headings. */
public final class SubscriptionView {

    private SubscriptionView() {}

    /** Returns a row for each subscription. */
    public static List<List<String>> overview(SubscriptionOverview overview) {
        List<List<String>> rows = new ArrayList<>();
        rows.add(withLagHeadings("SUBSCRIPTION", "KIND", "CONSUMERS"));
        for (SubscriptionStatus status : overview.listed()) {
            rows.add(withLag(
                    status.lag(),
                    status.isSession(),
                    status.name(),
                    status.kind().toString(),
                    Units.number(status.consumers())));
        }
        return rows;
    }

    /** Returns a row for each topic of each subscription. */
    public static List<List<String>> details(List<SubscriptionStatus.Details> all) {
        List<List<String>> rows = new ArrayList<>();
        rows.add(withLagHeadings("SUBSCRIPTION", "KIND", "CONSUMERS", "EXPIRES IN", "TOPIC", "POSITION"));
        for (SubscriptionStatus.Details details : all) {
            details.topics()
                    .forEach((topic, cursor) ->
                            rows.add(row(details.status(), topic, String.valueOf(cursor.position()), cursor.lag())));
            if (details.topics().isEmpty()) {
                rows.add(row(details.status(), "-", "-", details.status().lag()));
            }
        }
        return rows;
    }

    /** Returns a row for each subscription of one topic. */
    public static List<List<String>> ofTopic(Map<String, CursorStatus> byName) {
        List<List<String>> rows = new ArrayList<>();
        rows.add(withLagHeadings("SUBSCRIPTION", "POSITION"));
        byName.forEach(
                (name, cursor) -> rows.add(withLag(cursor.lag(), false, name, String.valueOf(cursor.position()))));
        return rows;
    }

    private static List<String> row(SubscriptionStatus status, String topic, String position, Lag lag) {
        return withLag(
                lag,
                status.isSession(),
                status.name(),
                status.kind().toString(),
                Units.number(status.consumers()),
                Units.durationOrDash(status.expiresInMillis()),
                topic,
                position);
    }

    private static List<String> withLagHeadings(String... headings) {
        return Stream.concat(Stream.of(headings), Stream.of("LAG", "OLDEST", "MISSED"))
                .toList();
    }

    private static List<String> withLag(Lag lag, boolean isUpperBound, String... cells) {
        return Stream.concat(
                        Stream.of(cells),
                        Stream.of(
                                number(lag.messages(), isUpperBound),
                                Units.durationOrDash(lag.oldestMillis()),
                                number(lag.missed(), isUpperBound)))
                .toList();
    }

    private static String number(long count, boolean isUpperBound) {
        return (isUpperBound && count > 0 ? "up to " : "") + Units.number(count);
    }
}
