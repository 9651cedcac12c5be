package dev.sluice.compare;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.compare.load.Batches;
import dev.sluice.compare.load.Connection;
import dev.sluice.compare.load.Http;
import dev.sluice.compare.load.Load;
import dev.sluice.compare.load.Workload;
import dev.sluice.compare.measure.Measurements;
import dev.sluice.compare.measure.ResourceMeter;
import dev.sluice.compare.measure.ServerProcess;
import dev.sluice.compare.measure.Trial;
import dev.sluice.compare.servers.Nats;
import dev.sluice.compare.servers.Sluice;
import dev.sluice.compare.servers.SwitchableEndpoint;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.IntStream;

/** Reads of random keys, with one request in flight on each connection. */
final class TableRow {
    private static final int CONNECTIONS = 16;
    private static final int KEYS_PER_LOOKUP = 100;
    private static final String PATH = "/v1/tables/" + Sluice.TABLE;

    private interface Reads {
        Load of(int[] wanted) throws IOException;
    }

    private final RunContext context;
    private final Workload rows;

    /** @param divisor of the run's number of messages, which gives the number of keys */
    TableRow(RunContext context, int divisor) {
        this.context = context;
        this.rows = context.workload(divisor).with(workload -> {
            workload.keys = workload.messages;
            workload.table = true;
        });
    }

    List<ResultLine> measure() throws Exception {
        try (Sluice sluice = new Sluice(rows, SwitchableEndpoint.unreachable());
                Nats nats = new Nats()) {
            sluice.fill(rows);
            nats.put(rows);
            int gets = context.scaledMessages(10);
            List<Measurements> all = context.alternate(List.of(
                    new Trial("gets", () -> time(sluice, gets, wanted -> gets(sluice, wanted))),
                    new Trial(
                            "lookups",
                            () -> time(
                                    sluice,
                                    context.scaledMessages(2 * KEYS_PER_LOOKUP) * KEYS_PER_LOOKUP,
                                    wanted -> lookups(sluice, wanted))),
                    new Trial("NATS", () -> time(nats, gets, wanted -> nats.gets(rows, wanted, CONNECTIONS))),
                    new Trial(
                            "gets of one key",
                            () -> time(sluice, gets, wanted -> gets(sluice, new int[wanted.length])))));
            String work = String.format(Locale.ROOT, "Reads of %,d keys on %d connections, ", rows.keys, CONNECTIONS);
            return List.of(
                    ResultLine.faster(work + "singly", all.get(0), "NATS key-value gets", all.get(2), 1)
                            .withPeer("Sluice, with one key and so little but HTTP", all.get(3)),
                    ResultLine.faster(
                            work + KEYS_PER_LOOKUP + " keys a request",
                            all.get(1),
                            "NATS key-value gets",
                            all.get(2),
                            5));
        }
    }

    private Measurements time(ServerProcess server, int keys, Reads reads) throws Exception {
        reads.of(new Random(1).ints(keys / 2, 0, rows.keys).toArray()).runAndClose();
        return ResourceMeter.time(
                server, keys, reads.of(new Random(2).ints(keys, 0, rows.keys).toArray()));
    }

    private Load gets(Sluice sluice, int[] wanted) throws IOException {
        byte[][] requests = IntStream.of(wanted)
                .mapToObj(row -> Http.request("GET", PATH + "/keys/" + rows.key(row), new byte[0]))
                .toArray(byte[][]::new);
        return Connection.inParallel(
                sluice.port, CONNECTIONS, connection -> {}, requests.length, (connection, index) -> {
                    if (!Arrays.equals(Http.exchange(connection, requests[index]), rows.value(wanted[index]))) {
                        throw new IOException("a wrong value for " + rows.key(wanted[index]));
                    }
                });
    }

    /**
     * Parsing the responses would cost as much as producing them, so only the number and size of their rows are
     * checked.
     */
    private Load lookups(Sluice sluice, int[] wanted) throws IOException {
        byte[][] requests = IntStream.range(0, wanted.length / KEYS_PER_LOOKUP)
                .mapToObj(request -> Batches.join(
                        request * KEYS_PER_LOOKUP,
                        (request + 1) * KEYS_PER_LOOKUP,
                        index -> (rows.key(wanted[index]) + "\n").getBytes(UTF_8)))
                .map(keys -> Http.request("POST", PATH + "/lookup", keys))
                .toArray(byte[][]::new);
        return Connection.inParallel(
                sluice.port, CONNECTIONS, connection -> {}, requests.length, (connection, index) -> {
                    String answer = new String(Http.exchange(connection, requests[index]), ISO_8859_1);
                    int found = 0;
                    for (int start = 0, end = answer.indexOf('\n');
                            end >= 0;
                            start = end + 1, end = answer.indexOf('\n', start)) {
                        found += end - start > rows.value(0).length ? 1 : 0;
                    }
                    if (found != KEYS_PER_LOOKUP) {
                        throw new IOException("a lookup gave " + found + " rows");
                    }
                });
    }
}
