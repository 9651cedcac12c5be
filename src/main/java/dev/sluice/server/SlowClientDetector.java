package dev.sluice.server;

import io.netty.channel.EventLoop;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Tells when a client holds memory that others are waiting for, and is too slow to be done with it soon. Confined to
 * the connection's event loop.
 */
public final class SlowClientDetector {
    /** A client must transfer this part of its bytes in each second. */
    private static final int MIN_PROGRESS_DIVISOR = 16;

    /**
     * The second is counted in ticks of the event loop, so that a pause of the agent's is not held against a client.
     */
    private static final int TICKS = 4;

    private static final long TICK_MILLIS = 1_000 / TICKS;

    private final EventLoop eventLoop;
    private final BooleanSupplier isMemoryWanted;
    private final Runnable onStall;
    private @Nullable Future<?> timer;
    private boolean watching;
    private long bytesPerSecond;
    private long bytesMissing;
    private int ticks;

    public SlowClientDetector(EventLoop eventLoop, BooleanSupplier isMemoryWanted, Runnable onStall) {
        this.eventLoop = eventLoop;
        this.isMemoryWanted = isMemoryWanted;
        this.onStall = onStall;
    }

    /** Starts to watch a transfer of this size, unless one is being watched already. */
    public void start(long transferBytes) {
        if (!watching) {
            watching = true;
            bytesPerSecond = bytesMissing = transferBytes / MIN_PROGRESS_DIVISOR;
            ticks = 0;
            scheduleTick();
        }
    }

    public void transferred(long bytes) {
        bytesMissing -= bytes;
        if (bytesMissing <= 0) {
            bytesMissing = bytesPerSecond;
            ticks = 0;
        }
    }

    /** Leaves the timer to expire, so that a series of quick transfers shares one timer. */
    public void stop() {
        watching = false;
    }

    /** Like {@link #stop}, but the timer no longer keeps the owner from being collected. */
    public void cancel() {
        stop();
        if (timer != null) {
            timer.cancel(false);
            timer = null;
        }
    }

    private void scheduleTick() {
        if (timer == null) {
            timer = eventLoop.schedule(this::tick, TICK_MILLIS, TimeUnit.MILLISECONDS);
        }
    }

    private void tick() {
        timer = null;
        if (watching && ++ticks > TICKS && isMemoryWanted.getAsBoolean()) {
            watching = false;
            onStall.run();
        } else if (watching) {
            scheduleTick();
        }
    }
}
