package dev.sluice.table;

import dev.sluice.forward.Fault;
import dev.sluice.forward.Uplink;
import dev.sluice.message.StoredMessage;
import dev.sluice.store.Commit;
import dev.sluice.store.Refusal;
import dev.sluice.store.Store;
import dev.sluice.table.Freshness.Activity;
import dev.sluice.table.Freshness.State;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.IntSupplier;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** The thread that keeps a table up with an upstream topic. */
final class Mirror implements Feeder {
    private static final Logger LOG = Logger.getLogger(Mirror.class);
    private static final long FIRST_RETRY_MILLIS = 100;
    private static final long MAX_RETRY_MILLIS = 5_000;
    private static final long LOOK_MILLIS = 500;
    private static final int ROW_BYTES = 384;
    private static final String DAMAGED = "the store has lost some of its rows";

    private final Store store;
    private final Table table;
    private final Definition definition;
    private final IntSupplier newGeneration;
    private final Runnable clearDiscarded;
    private final Queue<CompletableFuture<Boolean>> refreshes = new ConcurrentLinkedQueue<>();
    private final Semaphore nudge = new Semaphore(0);
    private volatile @Nullable Thread thread;
    private volatile @Nullable Source source;
    private volatile @Nullable String outdatedBy;
    private volatile boolean stopped;

    // Owned by the thread.
    private long retryMillis = FIRST_RETRY_MILLIS;
    private boolean complained;

    Mirror(Store store, Table table, IntSupplier newGeneration, Runnable clearDiscarded) {
        this.newGeneration = newGeneration;
        this.store = store;
        this.table = table;
        this.definition = table.definition;
        this.clearDiscarded = clearDiscarded;
        outdatedBy = definition.damaged ? DAMAGED : null;
        reportBehind(false, null);
    }

    void start(Uplink uplink, Source.Opener opener) {
        Thread fresh = Chores.daemon(() -> run(uplink, opener));
        thread = fresh;
        fresh.start();
    }

    private void run(Uplink uplink, Source.Opener opener) {
        while (!stopped) {
            try {
                connect(uplink, opener);
            } catch (RuntimeException | OutOfMemoryError e) {
                // The store has failed, or a checkpoint is unreadable. Nobody may come to restart this device.
                wentOffline(Fault.rootMessage(e));
            }
            pause(retryMillis / 2 + ThreadLocalRandom.current().nextLong(retryMillis / 2));
            retryMillis = Math.min(MAX_RETRY_MILLIS, 2 * retryMillis);
        }
    }

    private void connect(Uplink uplink, Source.Opener opener) {
        String type = uplink.settings().type();
        String reason = definition.upstreamType.isEmpty() || definition.upstreamType.equals(type)
                ? outdatedBy
                : "its cluster is of another type now";
        if (reason != null) {
            rebuild(reason);
        }
        synchronized (table) {
            definition.upstreamType = type;
        }
        if (uplink.isPaused()) {
            retryMillis = LOOK_MILLIS;
            wentOffline("its cluster is paused");
            return;
        }
        try (Source open = opener.open(uplink, table.settings(), definition.checkpoint)) {
            source = open;
            try {
                follow(uplink, open);
            } catch (Source.Outdated e) {
                outdatedBy = e.getMessage();
                reportBehind(true, null);
            } catch (Exception | LinkageError e) {
                wentOffline(Fault.causes(e)
                        .filter(Fault.class::isInstance)
                        .findFirst()
                        .orElseGet(() -> open.explain(e))
                        .getMessage());
            }
        }
    }

    private void follow(Uplink uplink, Source open) throws Exception {
        Downlink link = new Downlink(uplink, open, this::now);
        List<CompletableFuture<Boolean>> asked = List.of();
        boolean seeking = false;
        long lookAgainAt = now();
        while (!stopped && outdatedBy == null && !uplink.isPaused()) {
            if (!seeking && (now() >= lookAgainAt || !refreshes.isEmpty())) {
                asked = List.copyOf(refreshes);
                open.findEnd();
                seeking = true;
                lookAgainAt = now()
                        + Math.min(open.lookAgainMillis(), table.settings().partitionsIntervalMillis());
                if (table.freshness().state() != State.LIVE) {
                    reportBehind(true, null);
                }
            }
            if (seeking && open.isAtEnd()) {
                seeking = false;
                caughtUp(open);
                asked.forEach(refresh -> refresh.complete(true));
            } else {
                store(open, link.poll());
                for (long until = now() + link.waitMillis(); now() < until && !stopped; ) {
                    pause(until - now());
                }
            }
        }
    }

    /** The rows and the checkpoint change together, in memory and then on disk. */
    private void store(Source open, List<StoredMessage> messages) {
        long undecryptable = open.takeUndecryptable();
        if (messages.isEmpty() && undecryptable == 0) {
            return;
        }
        long bytes = messages.stream().mapToLong(StoredMessage::size).sum();
        awaitRoom(bytes);
        synchronized (table) {
            checkRunning();
            table.apply(messages, bytes + (long) ROW_BYTES * messages.size());
            definition.checkpoint = open.checkpoint();
            definition.undecryptable += undecryptable;
            noteIfLive();
        }
        save();
    }

    private void awaitRoom(long bytes) {
        boolean waited = false;
        while (bytes > 0 && !stopped) {
            try {
                store.update(commit -> commit.admitRows(bytes)).join();
                break;
            } catch (CompletionException e) {
                if (!(e.getCause() instanceof Refusal)) {
                    throw e;
                }
                waited = true;
                wentOffline("the store is full");
                pause(LOOK_MILLIS);
            }
        }
        if (waited) {
            reportBehind(true, null);
        }
    }

    private void caughtUp(Source open) {
        boolean complete;
        synchronized (table) {
            checkRunning();
            complete = !definition.built || definition.nextGeneration != 0;
            table.finishRebuild();
            definition.built = true;
            definition.checkpoint = open.checkpoint();
            definition.liveAt = store.clocks().now().wall();
        }
        if (complete) {
            save();
            clearDiscarded.run();
        }
        table.report(Freshness.LIVE);
        if (complete || complained) {
            LOG.infof("Table %s is live", definition.name);
        }
        complained = false;
        retryMillis = FIRST_RETRY_MILLIS;
    }

    private void rebuild(String reason) {
        LOG.infof("Table %s is being rebuilt, since %s", definition.name, reason);
        synchronized (table) {
            checkRunning();
            table.beginRebuild(newGeneration.getAsInt());
            definition.checkpoint = new byte[0];
            definition.undecryptable = 0;
            definition.damaged = false;
            outdatedBy = null;
        }
        save();
        clearDiscarded.run();
    }

    private void wentOffline(@Nullable String reason) {
        if (stopped) {
            return;
        }
        boolean wasLive = table.freshness().state() == State.LIVE;
        reportBehind(false, reason);
        if (!complained) {
            complained = true;
            LOG.warnf("Table %s is not kept up to date: %s", definition.name, reason);
        }
        if (wasLive) {
            var unused = store.update(this::save);
        }
    }

    private void reportBehind(boolean connected, @Nullable String error) {
        synchronized (table) {
            noteIfLive();
            boolean rebuilding = definition.nextGeneration != 0 || outdatedBy != null;
            table.report(
                    definition.built
                            ? new Freshness(
                                    State.OFFLINE,
                                    definition.liveAt,
                                    rebuilding ? Activity.REBUILDING : connected ? Activity.CATCHING_UP : null,
                                    error)
                            : new Freshness(State.LOADING, 0, null, error));
        }
    }

    /** Once the last save is on its way, nothing may change. */
    private void checkRunning() {
        if (stopped) {
            throw new CancellationException();
        }
    }

    private void noteIfLive() {
        if (table.freshness().state() == State.LIVE) {
            definition.liveAt = store.clocks().now().wall();
        }
    }

    private void save() {
        store.update(this::save).join();
    }

    private void save(Commit commit) {
        if (!stopped) {
            table.beginSave().accept(commit);
        }
    }

    @Override
    public CompletableFuture<?> refresh() {
        CompletableFuture<Boolean> done = new CompletableFuture<>();
        refreshes.add(done);
        var unused = done.whenComplete((result, error) -> refreshes.removeIf(CompletableFuture::isDone));
        wake();
        return done;
    }

    @Override
    public void recover() {
        synchronized (table) {
            definition.damaged = true;
            outdatedBy = DAMAGED;
        }
        var unused = store.update(this::save);
        wake();
    }

    @Override
    public void stop() {
        stopped = true;
        refreshes.forEach(refresh -> refresh.completeExceptionally(new Conflict("the table is closed")));
        Thread running = thread;
        if (running != null) {
            running.interrupt();
        }
        synchronized (table) {
            noteIfLive();
        }
        var unused = store.update(commit -> table.beginSave().accept(commit));
    }

    private void wake() {
        nudge.release();
        Source open = source;
        if (open != null) {
            open.wake();
        }
    }

    private void pause(long millis) {
        try {
            var unused = nudge.tryAcquire(millis, TimeUnit.MILLISECONDS);
            nudge.drainPermits();
        } catch (InterruptedException e) {
            stopped = true;
        }
    }

    private long now() {
        return store.clocks().now().elapsed();
    }
}
