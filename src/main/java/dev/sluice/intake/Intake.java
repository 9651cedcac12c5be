package dev.sluice.intake;

import dev.sluice.config.Settings;
import dev.sluice.message.Names;
import dev.sluice.store.Commit;
import dev.sluice.store.DelayId;
import dev.sluice.store.Marks;
import dev.sluice.store.Store;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** What senders can do. Any thread may call it. */
public final class Intake implements AutoCloseable {
    private final Store store;
    private final Settings settings;
    private final Routing routing;
    private final Releaser releaser;
    private final Consumer<String> checkWritable;

    /** {@code checkWritable} throws for a topic that senders may not use. */
    public Intake(Store store, Settings settings, Consumer<String> checkWritable) {
        this.checkWritable = checkWritable;
        this.store = store;
        this.settings = settings;
        this.routing = new Routing(settings);
        this.releaser = new Releaser(store);
    }

    /** Binds the messages that waited for a cluster, and releases those that fell due while the agent was off. */
    public void start() {
        List<String> clusters = List.copyOf(settings.clusters().keySet());
        if (!clusters.isEmpty()) {
            store.update(commit -> store.lanes().configure(commit, store.topics(), clusters, settings::clustersOf))
                    .join();
        }
        releaser.start();
    }

    /** Starts a request of about the given size. */
    public Submission begin(String topic, int expectedBytes) {
        checkWritable.accept(topic);
        return new Submission(
                store, routing, releaser::wake, Names.check("topic", topic), settings.maxMessageBytes(), expectedBytes);
    }

    /** Stores a request that has been admitted, in this commit or in an earlier one. */
    public Receipt append(Commit commit, Consignment request) {
        return request.append(commit, store.schedule(), releaser::wake);
    }

    /** Reads back a request that was put aside, perhaps under another configuration. */
    public Consignment restore(byte[] encoded) {
        Consignment request = Consignment.decode(encoded);
        return request.boundFor(routing.defaults(request.topic(), store.topic(request.topic())));
    }

    /** Cancels a delayed message, durably, and says whether that came in time. */
    public CompletableFuture<Boolean> cancel(DelayId id) {
        return store.accept(commit -> store.schedule().cancel(commit, id));
    }

    public OptionalLong mark(String topic, String producer) {
        return store.marks().mark(named(topic, producer));
    }

    /** Forgets a producer's mark, and says whether there was one. */
    public CompletableFuture<Boolean> resetMark(String topic, String producer) {
        Marks.Producer named = named(topic, producer);
        return store.accept(commit -> store.marks().reset(commit, named));
    }

    private static Marks.Producer named(String topic, String producer) {
        return new Marks.Producer(Names.check("topic", topic), Names.check("producer", producer), false);
    }

    @Override
    public void close() {
        releaser.close();
    }
}
