package dev.sluice.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.client.Producer;
import dev.sluice.message.ByteWriter;
import dev.sluice.message.Json;
import dev.sluice.message.Message;
import dev.sluice.message.MessageBuilder;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.LongFunction;

/** One sender's work through each door. All that can be prepared is prepared before the clock starts. */
final class Loads {
    private static final int MAX_BODY_BYTES = 4 << 20;
    private static final int LATENCY_SAMPLE = 1_000;

    interface Load {
        /** Sends so many messages, and gives the latencies that it saw, in nanoseconds. */
        List<Long> send(ScratchAgent agent, int messages) throws IOException, InterruptedException;
    }

    private Loads() {}

    static Load lines(Plan plan, String query) {
        return requests(plan, plan.batch(), "?split=lines" + query, plan::sample);
    }

    static Load singles(Plan plan) {
        return requests(plan, 1, "?split=lines", plan::sample);
    }

    /** Objects that hold the sample as JSON where it is JSON, and as text otherwise. With 0 keys they have none. */
    static Load objects(Plan plan, int keys) {
        return requests(plan, plan.batch(), "/messages", index -> {
            Json object = new Json().put("key", keys == 0 ? null : "key-" + index % keys);
            try {
                Json.parse(plan.sample(index));
                String start = object.put("value", 0).toString();
                return (start.substring(0, start.length() - 2) + new String(plan.sample(index), UTF_8) + "}")
                        .getBytes(UTF_8);
            } catch (IOException notJson) {
                return object.putBytes("value", plan.sample(index)).toString().getBytes(UTF_8);
            }
        });
    }

    private static Load requests(Plan plan, int wantedBatch, String suffix, LongFunction<byte[]> line) {
        int batch = Math.max(1, Math.min(wantedBatch, MAX_BODY_BYTES / plan.sample(0).length));
        List<ByteBuffer> bodies = new ArrayList<>();
        for (long first = 0; first < plan.samples().size(); first += batch) {
            bodies.add(join(first, batch, line));
        }
        return (agent, messages) -> {
            List<Long> latencies = new ArrayList<>();
            for (int sent = 0; sent < messages; sent += batch) {
                ByteBuffer body = messages - sent < batch
                        ? join(0, messages - sent, line)
                        : bodies.get(sent / batch % bodies.size());
                long start = System.nanoTime();
                agent.client().http().post("/v1/topics/" + Plan.TOPIC + suffix, "text/plain", body);
                latencies.add(System.nanoTime() - start);
            }
            return latencies;
        };
    }

    static Load library(Plan plan) {
        return (agent, messages) -> {
            List<Long> latencies = Collections.synchronizedList(new ArrayList<>());
            MessageBuilder message = Message.builder();
            try (Producer producer =
                    agent.client().newProducer().topic(Plan.TOPIC).create()) {
                for (int i = 0; i < messages; i++) {
                    var result = producer.sendAsync(message.allocatedValue(ByteBuffer.wrap(plan.sample(i)))
                            .build());
                    if (i % LATENCY_SAMPLE == 0) {
                        long start = System.nanoTime();
                        var unused = result.thenRun(() -> latencies.add(System.nanoTime() - start));
                    }
                }
            }
            return latencies;
        };
    }

    /** The time includes the command's start. */
    static Load command(Plan plan) throws IOException {
        int each = plan.messages() / plan.senders();
        int pool = plan.samples().size();
        List<String> arguments = new ArrayList<>(List.of("send", Plan.TOPIC));
        arguments.addAll(Collections.nCopies(each / pool, "--file=" + write(plan, "samples", pool)));
        arguments.add("--file=" + write(plan, "rest", each % pool));
        return (agent, messages) -> {
            Process send = agent.command(arguments.toArray(String[]::new))
                    .redirectErrorStream(true)
                    .start();
            String output = new String(send.getInputStream().readAllBytes(), UTF_8);
            if (send.waitFor() != 0) {
                throw new IOException(output.strip());
            }
            return List.of();
        };
    }

    /** Runs the load in each of the plan's senders at once. */
    static List<Long> run(Plan plan, Load load, ScratchAgent agent, int messagesEach)
            throws IOException, InterruptedException {
        ExecutorService senders = Executors.newFixedThreadPool(plan.senders());
        try {
            List<Long> latencies = new ArrayList<>();
            Callable<List<Long>> sender = () -> load.send(agent, messagesEach);
            for (Future<List<Long>> done : senders.invokeAll(Collections.nCopies(plan.senders(), sender))) {
                latencies.addAll(done.get());
            }
            return latencies;
        } catch (ExecutionException e) {
            throw new IOException(e.getMessage(), e);
        } finally {
            senders.shutdownNow();
        }
    }

    private static Path write(Plan plan, String name, int lines) throws IOException {
        return Files.write(
                        plan.folder().resolve(name),
                        join(0, lines, plan::sample).array())
                .toAbsolutePath();
    }

    private static ByteBuffer join(long first, int count, LongFunction<byte[]> line) {
        ByteWriter body = new ByteWriter();
        for (long index = first; index < first + count; index++) {
            body.raw(line.apply(index)).fixed('\n', 1);
        }
        return ByteBuffer.wrap(body.toArray());
    }
}
