package dev.sluice.kafka;

import dev.sluice.forward.Fault;
import dev.sluice.forward.Uplink;
import dev.sluice.message.ByteReader;
import dev.sluice.message.ByteWriter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The durable side of exactly-once delivery to one cluster, shared by its connections.
 *
 * <p>Before a transaction commits, the cursors that it would move are synced here under a number, and the transaction
 * carries that number as a consumer offset. If the outcome is then lost with the link or the process, fencing the
 * transactional id settles it and the offset tells which way. One offset thus serves any number of topics.
 *
 * <p>Transactional ids hold the run's random id, so no two agents share one, even as clones. An offset other than the
 * very number recorded proves nothing, and the transaction is sent again.
 */
final class Ledger {
    private static final String NOTE = "transactions";

    /** One transactional id, and the transaction whose outcome may be unknown. */
    static final class Account {
        final String id;
        volatile boolean abandoned;
        private boolean used;
        private long number;
        private Map<String, Long> intended = Map.of();

        private Account(String id) {
            this.id = id;
        }
    }

    private final Uplink uplink;
    private final List<Account> accounts = new ArrayList<>();
    /** For each topic, the position before which all is committed upstream, until the local cursor is there too. */
    private final Map<String, Long> committed = new HashMap<>();

    private long lastNumber;

    Ledger(Uplink uplink) {
        this.uplink = uplink;
        byte[] note = uplink.note(NOTE);
        if (note != null) {
            ByteReader in = new ByteReader(note);
            boolean repaired = in.fixed(Long.BYTES) != uplink.repairStamp();
            committed.putAll(readPositions(in));
            accounts.addAll(in.list(() -> {
                Account account = new Account(in.text());
                account.number = in.varint();
                account.intended = readPositions(in);
                account.used = true;
                account.abandoned = true;
                return account;
            }));
            if (repaired) {
                committed.clear();
                accounts.forEach(account -> account.intended = Map.of());
            }
        }
    }

    /** What all transactional ids of an agent start with, and so what its ACLs name. */
    static String idPrefix(String agentName) {
        return "sluice-" + agentName + "-";
    }

    /** Ids are used again once settled, so that a flapping link does not litter the broker with them. */
    synchronized Account open() {
        accounts.removeIf(account -> account.abandoned && !account.used);
        String prefix = idPrefix(uplink.agentName()) + HexFormat.of().toHexDigits(uplink.run()) + "-";
        Account account = new Account(IntStream.iterate(0, slot -> slot + 1)
                .mapToObj(slot -> prefix + slot)
                .filter(id -> accounts.stream().noneMatch(other -> other.id.equals(id)))
                .findFirst()
                .orElseThrow());
        accounts.add(account);
        return account;
    }

    /** Records the id before its first transaction, so that a later run can abort one that was left open. */
    synchronized void use(Account account) {
        checkLive(account);
        account.used = true;
        save();
    }

    /** The ids of dead connections, which must be fenced. */
    synchronized List<Account> abandoned() {
        return accounts.stream()
                .filter(account -> account.abandoned && account.used)
                .toList();
    }

    /** The topics that cannot go on before the account is settled. */
    synchronized Set<String> inDoubt(Account account) {
        return account.intended.entrySet().stream()
                .filter(topic -> uplink.cursor(topic.getKey()) < topic.getValue())
                .map(Map.Entry::getKey)
                .collect(Collectors.toSet());
    }

    /** Closes a fenced account, given the number of its last transaction that the broker committed. */
    synchronized void settle(Account account, long committedNumber) {
        if (accounts.remove(account)) {
            if (committedNumber == account.number) {
                confirm(account);
            }
            save();
        }
    }

    synchronized long committedBefore(String topic) {
        return committed.getOrDefault(topic, 0L);
    }

    /** Syncs what a transaction is about to commit, and gives its number. */
    synchronized long intend(Account account, Map<String, Long> ends) {
        checkLive(account);
        account.number = ++lastNumber;
        account.intended = Map.copyOf(ends);
        save();
        return account.number;
    }

    synchronized void confirm(Account account) {
        account.intended.forEach((topic, end) -> committed.merge(topic, end, Math::max));
        account.intended = Map.of();
    }

    private static void checkLive(Account account) {
        if (account.abandoned) {
            throw new Fault(Fault.Scope.LINK, "the connection was closed");
        }
    }

    private void save() {
        committed.entrySet().removeIf(topic -> uplink.cursor(topic.getKey()) >= topic.getValue());
        ByteWriter out = new ByteWriter().fixed(uplink.repairStamp(), Long.BYTES);
        writePositions(committed, out);
        out.list(
                accounts.stream().filter(account -> account.used).toList(),
                account -> writePositions(account.intended, out.text(account.id).varint(account.number)));
        uplink.saveNote(NOTE, out.toArray()).join();
    }

    private static void writePositions(Map<String, Long> positions, ByteWriter out) {
        out.list(positions.entrySet(), topic -> out.text(topic.getKey()).varint(topic.getValue()));
    }

    private static Map<String, Long> readPositions(ByteReader in) {
        Map<String, Long> positions = new HashMap<>();
        in.list(() -> Map.entry(in.text(), in.varint()))
                .forEach(topic -> positions.put(topic.getKey(), topic.getValue()));
        return positions;
    }
}
