package dev.sluice.store.state;

import dev.sluice.message.Message;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.MessageCodec;
import dev.sluice.store.disk.StoreFullException;
import dev.sluice.store.log.Commit;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Database;
import dev.sluice.store.rocks.Keys;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * What the MQTT listener must remember across a crash: wills, and the ids of QoS 2 messages that are not yet released.
 */
public final class MqttInboundStore {
    private static final byte[] PACKET_IDS = Keys.of(Keys.MQTT_INBOUND, "ids");
    private static final byte[] WILLS = Keys.of(Keys.MQTT_INBOUND, "will");

    private static final byte[] WAITING_AT_QOS_0 = Keys.of(Keys.MQTT_INBOUND, "lost");

    /** A will, with the topic that it goes to. Wills are numbered in the order of their connections. */
    public record StoredWill(
            long number, String clientId, String topic, boolean retain, long delaySeconds, Message message) {}

    private final Database database;
    private final ObjLongConsumer<Commit> admitWill;

    /** @param admitWill throws unless the store has room for a will of this size */
    public MqttInboundStore(Database database, ObjLongConsumer<Commit> admitWill) {
        this.database = database;
        this.admitWill = admitWill;
    }

    public BitSet packetIds(String clientId) {
        return decodeIds(database.get(ColumnFamily.DEFAULT, Keys.of(PACKET_IDS, clientId)));
    }

    /** Records that these messages are stored, or that the client has released their ids. */
    public static void setPacketIds(Commit commit, String clientId, List<Integer> changed, boolean isStored) {
        byte[] key = Keys.of(PACKET_IDS, clientId);
        BitSet ids = decodeIds(commit.writes().get(ColumnFamily.DEFAULT, key));
        changed.forEach(id -> ids.set(id, isStored));
        // Clients count their ids up, so the set is written as runs: the first id of each, and the id after its last.
        ByteWriter runs = new ByteWriter();
        for (int from = ids.nextSetBit(0); from >= 0; from = ids.nextSetBit(ids.nextClearBit(from))) {
            runs.varint(from).varint(ids.nextClearBit(from));
        }
        if (ids.isEmpty()) {
            commit.writes().delete(ColumnFamily.DEFAULT, key);
        } else {
            commit.writes().put(ColumnFamily.DEFAULT, key, runs.toArray());
        }
    }

    /** Belongs in the commit that ends a session. A new session's messages would otherwise be taken for duplicates. */
    public static void deletePacketIds(Commit commit, String clientId) {
        byte[] key = Keys.of(PACKET_IDS, clientId);
        if (commit.writes().get(ColumnFamily.DEFAULT, key) != null) {
            commit.writes().delete(ColumnFamily.DEFAULT, key);
        }
    }

    private static BitSet decodeIds(byte @Nullable [] value) {
        BitSet ids = new BitSet();
        ByteReader in = new ByteReader(value == null ? new byte[0] : value);
        while (in.hasMore()) {
            ids.set(in.count(), in.count());
        }
        return ids;
    }

    /** Throws a {@link StoreFullException} if the store has no room for it. */
    public void putWill(Commit commit, StoredWill will) {
        ByteWriter out = new ByteWriter()
                .text(will.clientId)
                .text(will.topic)
                .varint(will.retain ? 1 : 0)
                .varint(will.delaySeconds);
        MessageCodec.write(will.message, out);
        admitWill.accept(commit, out.size());
        commit.writes().put(ColumnFamily.DEFAULT, willKey(will.number), out.toArray());
    }

    public static void deleteWill(Commit commit, long number) {
        commit.writes().delete(ColumnFamily.DEFAULT, willKey(number));
    }

    /** Returns all wills, in the order of their numbers. */
    public List<StoredWill> wills() {
        List<StoredWill> wills = new ArrayList<>();
        database.scan(ColumnFamily.DEFAULT, WILLS, Keys.endOf(WILLS), (key, value) -> {
            ByteReader in = new ByteReader(value);
            return wills.add(new StoredWill(
                    Keys.lastNumber(key),
                    in.text(),
                    in.text(),
                    in.varint() != 0,
                    in.varint(),
                    MessageCodec.read(in, 0, 0, 0)));
        });
        return wills;
    }

    /** Records how many messages at QoS 0 are only in memory, so that the next run can count them as dropped. */
    public static void putWaitingAtQos0(Commit commit, long messages) {
        commit.writes()
                .put(
                        ColumnFamily.DEFAULT,
                        WAITING_AT_QOS_0,
                        new ByteWriter().varint(messages).toArray());
    }

    /** Returns that number, and forgets it. */
    public static long takeWaitingAtQos0(Commit commit) {
        byte[] value = commit.writes().get(ColumnFamily.DEFAULT, WAITING_AT_QOS_0);
        if (value == null) {
            return 0;
        }
        commit.writes().delete(ColumnFamily.DEFAULT, WAITING_AT_QOS_0);
        return new ByteReader(value).varint();
    }

    private static byte[] willKey(long number) {
        return Keys.named(WILLS).fixed(number, Long.BYTES).toArray();
    }
}
