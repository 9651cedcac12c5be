package dev.sluice.mqtt.delivery;

import dev.sluice.mqtt.session.ClientSession;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.stream.Stream;

/**
 * The stored sessions that are behind, and whose clients are connected and acknowledging. Their queues hold senders back
 * in a full store. That of a client which has left or stalled gives way, so that it cannot stop the others.
 */
final class ActiveSessions {
    /** A client has stalled when its oldest message in flight has been the same for this long. */
    private static final long STALL_MILLIS = 30_000;

    private final LongSupplier elapsedMillis;
    private final Set<ClientSession> sessions = new HashSet<>();

    ActiveSessions(LongSupplier elapsedMillis) {
        this.elapsedMillis = elapsedMillis;
    }

    /** Returns whether a session that has changed is active now. A new connection alone does not end a stall. */
    boolean update(ClientSession session, boolean isBehind) {
        long awaited = isBehind ? session.inFlight().first() : -1;
        if (awaited != session.awaitedSequence) {
            session.awaitedSequence = awaited;
            session.awaitedSince = elapsedMillis.getAsLong();
        }
        if (isBehind && isAcknowledging(session)) {
            sessions.add(session);
            return true;
        }
        sessions.remove(session);
        return false;
    }

    private boolean isAcknowledging(ClientSession session) {
        return session.isOnline()
                && elapsedMillis.getAsLong() - session.awaitedSince < STALL_MILLIS
                && Stream.concat(session.subscriptions().stream(), session.memberships().stream())
                        .anyMatch(subscription -> subscription.qos() > 0);
    }

    /** Returns the sessions whose clients have left or stalled since their last update. */
    List<ClientSession> lapsed() {
        return sessions.stream().filter(session -> !isAcknowledging(session)).toList();
    }

    boolean isEmpty() {
        return sessions.isEmpty();
    }
}
