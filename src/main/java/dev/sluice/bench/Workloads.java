package dev.sluice.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.client.Producer;
import dev.sluice.message.Message;
import dev.sluice.message.MessageBuilder;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.Json;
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

/** One sender's workload for each interface. As much as possible is prepared before the measurement starts. */
final class Workloads {
    private static final int MAX_BODY_BYTES = 4 << 20;
    private static final int LATENCY_SAMPLE_INTERVAL = 1_000;

    interface Workload {
        /** Sends the messages, and returns the observed latencies in nanoseconds. */
        List<Long> send(ScratchAgent agent, int messages) throws IOException, InterruptedException;
    }

    private Workloads() {}

    static Workload lines(BenchPlan plan, String query) {
        return requests(plan, plan.batch(), "?split=lines" + query, plan::sample);
    }

    static Workload singles(BenchPlan plan) {
        return requests(plan, 1, "?split=lines", plan::sample);
    }

    /**
     * Sends JSON objects whose value is the sample: as JSON if it is valid JSON, and otherwise as text. With 0 keys,
     * the objects have no key.
     */
    static Workload objects(BenchPlan plan, int keys) {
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

    private static Workload requests(BenchPlan plan, int wantedBatch, String suffix, LongFunction<byte[]> line) {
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
                agent.client().post("/v1/topics/" + BenchPlan.TOPIC + suffix, "text/plain", body);
                latencies.add(System.nanoTime() - start);
            }
            return latencies;
        };
    }

    static Workload library(BenchPlan plan) {
        return (agent, messages) -> {
            List<Long> latencies = Collections.synchronizedList(new ArrayList<>());
            MessageBuilder message = Message.builder();
            try (Producer producer =
                    agent.client().newProducer().topic(BenchPlan.TOPIC).create()) {
                for (int i = 0; i < messages; i++) {
                    var result = producer.sendAsync(message.allocatedValue(ByteBuffer.wrap(plan.sample(i)))
                            .build());
                    if (i % LATENCY_SAMPLE_INTERVAL == 0) {
                        long start = System.nanoTime();
                        var unused = result.thenRun(() -> latencies.add(System.nanoTime() - start));
                    }
                }
            }
            return latencies;
        };
    }

    /** Sends with {@code sluice send}. The measured time includes the start of that process. */
    static Workload command(BenchPlan plan) throws IOException {
        int each = plan.messages() / plan.senders();
        int pool = plan.samples().size();
        List<String> arguments = new ArrayList<>(List.of("send", BenchPlan.TOPIC));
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

    /** Runs the workload in all of the plan's senders concurrently. */
    static List<Long> run(BenchPlan plan, Workload workload, ScratchAgent agent, int messagesEach)
            throws IOException, InterruptedException {
        ExecutorService senders = Executors.newFixedThreadPool(plan.senders());
        try {
            List<Long> latencies = new ArrayList<>();
            Callable<List<Long>> sender = () -> workload.send(agent, messagesEach);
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

    private static Path write(BenchPlan plan, String name, int lines) throws IOException {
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
