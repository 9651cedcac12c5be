package dev.sluice.mqtt.session;

import dev.sluice.message.internal.ByteWriter;
import dev.sluice.mqtt.source.DeleteMarks;
import dev.sluice.mqtt.source.SourceLog;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Encodes a session as the state of its subscription. Each member has a copy of its shared subscription's queue, and
 * all copies are saved in one commit. {@link SessionReader} is the counterpart.
 */
public final class SessionWriter {
    static final int NO_LOCAL = 4;
    static final int RETAIN_AS_PUBLISHED = 8;

    // The kinds of origin.
    static final int NO_ORIGIN = 0;
    static final int LOG = 1;
    static final int RETAINED = 2;
    static final int TABLE = 3;

    private final ClientSession session;
    private final ByteWriter out = new ByteWriter();

    private SessionWriter(ClientSession session) {
        this.session = session;
    }

    public static byte[] encode(ClientSession session) {
        return new SessionWriter(session).write();
    }

    private byte[] write() {
        out.varint(session.expirySeconds).varint(session.missed);
        out.list(session.subscriptions(), subscription -> {
            writeOptions(subscription);
            writePositionsAhead(session, subscription.starts());
        });
        out.list(session.memberships(), member -> {
            writeOptions(member);
            writeGroup(Objects.requireNonNull(member.group()));
        });
        writeCursors(session);
        writeInFlight(session.inFlight());
        out.list(session.scans(), scan -> {
            out.text(scan.subscription.filter().toString());
            writePositionsAhead(session, scan.queuedBefore);
            out.varint(scan.isResync ? 1 : 0).varint(scan.table == null ? 0 : 1);
            out.text(Objects.requireNonNullElse(scan.table, "")).sized(scan.from);
        });
        out.list(
                session.changedRows().deletes().stream()
                        .flatMap(deletes -> deletes.marks().map(mark -> Map.entry(deletes.table, mark)))
                        .toList(),
                pass -> DeleteMarks.write(pass.getValue(), out.text(pass.getKey())));
        return out.list(session.changedRows().topics(), out::text).toArray();
    }

    private void writeOptions(FilterSubscription subscription) {
        out.text(subscription.filter().toString())
                .varint(subscription.qos()
                        | (subscription.noLocal() ? NO_LOCAL : 0)
                        | (subscription.retainAsPublished() ? RETAIN_AS_PUBLISHED : 0))
                .varint(subscription.identifier());
    }

    private void writeGroup(SharedGroup group) {
        out.text(group.name());
        writePositionsAhead(group, group.subscription().starts());
        writeCursors(group);
        out.list(group.returned(), message -> writePosition(message.log(), message.position()));
    }

    /** Leaves out the positions that the subscriber has passed, which no longer matter. */
    private void writePositionsAhead(Subscriber subscriber, Map<SourceLog, Long> positions) {
        out.list(
                positions.entrySet().stream()
                        .filter(entry -> entry.getValue() > subscriber.next(entry.getKey()))
                        .toList(),
                entry -> writePosition(entry.getKey(), entry.getValue()));
    }

    private void writeCursors(Subscriber subscriber) {
        out.list(subscriber.cursors(), cursor -> writePosition(cursor.log(), cursor.next));
    }

    private void writePosition(SourceLog log, long position) {
        out.text(log.name()).varint(position);
    }

    private void writeInFlight(InFlight messages) {
        out.varint(messages.first()).varint(messages.end() - messages.first());
        for (long sequence = messages.first(); sequence < messages.end(); sequence++) {
            out.varint(messages.state(sequence).ordinal() << 1 | (messages.hasRetainFlag(sequence) ? 1 : 0));
            Origin origin = messages.origin(sequence);
            if (origin instanceof Origin.Log log) {
                out.varint(LOG).text(log.log().name()).varint(membershipNumber(log.group()));
            } else if (origin instanceof Origin.Row row) {
                out.varint(row.isOfTable() ? TABLE : RETAINED).sized(row.topic());
            } else {
                out.varint(NO_ORIGIN);
            }
            out.varint(origin == null ? 0 : messages.position(sequence));
        }
    }

    /** Returns the number of the session's membership in the group, from 1, or else 0. */
    private int membershipNumber(@Nullable SharedGroup group) {
        for (int i = 0; group != null && i < session.memberships().size(); i++) {
            if (group.equals(session.memberships().get(i).group())) {
                return i + 1;
            }
        }
        return 0;
    }
}
