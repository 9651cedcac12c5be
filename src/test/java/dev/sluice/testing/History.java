package dev.sluice.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.client.SluiceException;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Numbers each message that a test sends, notes whether it was acknowledged, refused or neither, and then judges what
 * arrived. Acknowledged ones must arrive, refused ones must not, and the others may.
 */
public final class History {
    public final String topic;
    private final int keys;
    private final BitSet acknowledged = new BitSet();
    private final BitSet refused = new BitSet();
    private int next;

    /** With 0 keys, the messages have none. */
    public History(String topic, int keys) {
        this.topic = topic;
        this.keys = keys;
    }

    public static String value(int number) {
        return "reading " + number + " from the oven on line seven, all is well";
    }

    public String key(int number) {
        return "key-" + number % keys;
    }

    /** Sends one request, and says whether it was acknowledged. */
    public synchronized boolean trySend(AgentProcess agent, int count) {
        int first = next;
        StringBuilder body = new StringBuilder();
        for (; next < first + count; next++) {
            body.append(keys == 0 ? "{" : "{\"key\":\"" + key(next) + "\",")
                    .append("\"value\":\"")
                    .append(value(next))
                    .append("\"}\n");
        }
        try {
            agent.client()
                    .http()
                    .post(
                            "/v1/topics/" + topic + "/messages",
                            "application/x-ndjson",
                            ByteBuffer.wrap(body.toString().getBytes(UTF_8)));
            record(first, count, true);
            return true;
        } catch (SluiceException.Refused e) {
            record(first, count, false);
            return false;
        } catch (SluiceException unknown) {
            return false;
        }
    }

    public void send(AgentProcess agent, int count) {
        for (int left = count; left > 0; left -= 5_000) {
            assertThat(trySend(agent, Math.min(left, 5_000))).as(agent::log).isTrue();
        }
    }

    synchronized void record(int first, int count, boolean wasAcknowledged) {
        (wasAcknowledged ? acknowledged : refused).set(first, first + count);
        next = Math.max(next, first + count);
    }

    public synchronized int lastAcknowledged() {
        return acknowledged.length() - 1;
    }

    /** Fails on any loss, disorder or misuse of an id, and gives the number of duplicates. */
    public int check(Upstream upstream) {
        return check(arrivals -> upstream.read(topic, arrivals));
    }

    synchronized int check(Consumer<Consumer<Arrival>> source) {
        String[] ids = new String[next];
        Set<String> usedIds = new HashSet<>();
        Map<Integer, Integer> latestByPartition = new HashMap<>();
        int[] duplicates = {0};
        source.accept(arrival -> {
            int number = Integer.parseInt(arrival.value().split(" ", 3)[1]);
            require(number < next && arrival.value().equals(value(number)), "was never sent", arrival);
            require(
                    keys == 0 ? arrival.key() == null : key(number).equals(arrival.key()),
                    "has the wrong key",
                    arrival);
            require(!refused.get(number), "was refused", arrival);
            if (ids[number] != null) {
                require(ids[number].equals(arrival.id()), "came before with another id", arrival);
                duplicates[0]++;
                return;
            }
            require(arrival.id() != null && usedIds.add(arrival.id()), "has no id of its own", arrival);
            require(number > latestByPartition.getOrDefault(arrival.partition(), -1), "was overtaken", arrival);
            latestByPartition.put(arrival.partition(), number);
            ids[number] = arrival.id();
        });
        assertThat(acknowledged.stream()
                        .filter(number -> ids[number] == null)
                        .limit(10)
                        .boxed())
                .as("acknowledged messages that were lost")
                .isEmpty();
        return duplicates[0];
    }

    private static void require(boolean holds, String otherwise, Arrival arrival) {
        if (!holds) {
            throw new AssertionError(arrival + " " + otherwise);
        }
    }
}
