package dev.sluice.server.kafka.group;

import dev.sluice.server.access.Session;
import dev.sluice.subscription.Subscription;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Keeps a group's consumers from fetching the stored messages that have expired for the group. A fetch names no group, so a
 * consumer is recognized by its client id and host. Confined to the listener's event loop.
 */
final class ExpiryFilter {
    /** A consumer that uses {@code assign}, and so is no member. */
    private record Standalone(String clientId, String host, MissedRanges missed) {}

    private final GroupContext context;
    private final Groups groups;

    /** By the open connection on which the consumer has last asked for or committed its offsets. */
    private final Map<Session, Standalone> standalones = new HashMap<>();

    ExpiryFilter(GroupContext context, Groups groups) {
        this.context = context;
        this.groups = groups;
    }

    /** Notes that a client uses the group's offsets, and returns what the group has missed. */
    MissedRanges onUse(Subscription subscription, String clientId, Caller caller) {
        ActiveGroup group = groups.activeGroup(subscription);
        if (group != null && group.hasMembers()) {
            return group.missed;
        }
        Standalone known = standalones.get(caller.session());
        if (known == null || !known.missed.subscription.equals(subscription)) {
            known = new Standalone(clientId, caller.host(), new MissedRanges(subscription));
            standalones.put(caller.session(), known);
        }
        return known.missed;
    }

    void onDisconnect(Session session) {
        standalones.remove(session);
    }

    /**
     * Returns where a fetch must go on, which is usually at its offset. If the consumers of several groups share a client
     * id and a host, a message is skipped only if none of the groups has yet to read it.
     */
    long skipExpired(String topic, long offset, String clientId, Caller caller) {
        if (context.settings().get().topic(topic).ttlMillis() <= 0) {
            return offset;
        }
        long resumeAt = groupsOf(topic, clientId, caller.host())
                .filter(missed -> missed.skip(topic, offset) > offset || missed.isUnread(topic, offset))
                .mapToLong(missed -> missed.skip(topic, offset))
                .min()
                .orElse(offset);
        // A fetch of messages that are gone must fail, which tells the consumer that it has missed them.
        return resumeAt == offset || offset < context.offsets().logStart(topic) ? offset : resumeAt;
    }

    private Stream<MissedRanges> groupsOf(String topic, String clientId, String host) {
        return Stream.concat(
                groups.activeGroups()
                        .filter(group -> group.hasMember(topic, clientId, host))
                        .map(group -> group.missed),
                standalones.values().stream()
                        .filter(each -> each.clientId.equals(clientId) && each.host.equals(host))
                        .map(Standalone::missed));
    }
}
