package dev.sluice.http;

import dev.sluice.message.Json;
import dev.sluice.message.TableEvent;
import dev.sluice.message.TableEvent.Kind;
import dev.sluice.table.Watch;
import org.jspecify.annotations.Nullable;

/** A watch, as fast as its client reads. */
final class WatchFeed implements Feed {
    private static final long HEARTBEAT_MILLIS = 10_000;
    private static final int STALLED_HEARTBEATS = 6;

    private final Watch watch;
    private final RowFormat format;
    private boolean over;
    private long sentVersion = -1;
    private volatile boolean heartbeatDue;

    WatchFeed(Watch watch, RowFormat format) {
        this.watch = watch;
        this.format = format;
    }

    @Override
    public void open(Runnable wake) {
        watch.onChange(wake);
    }

    @Override
    public long heartbeatMillis() {
        return HEARTBEAT_MILLIS;
    }

    @Override
    public void beat() {
        heartbeatDue = true;
        watch.dropIfStalled(STALLED_HEARTBEATS);
    }

    @Override
    public byte @Nullable [] next() {
        if (over) {
            return null;
        }
        while (format.hasRoom() && !over) {
            TableEvent event = watch.next();
            if (event == null) {
                caughtUp();
                break;
            }
            format.add(event);
            over = event.kind() == Kind.DROPPED;
        }
        return format.take();
    }

    private void caughtUp() {
        Json version = watch.version();
        if (format.isBinary() && (version.number("version") != sentVersion || heartbeatDue)) {
            format.add(TableEvent.of(Kind.VERSION, version));
        } else if (heartbeatDue) {
            format.addHeartbeat();
        }
        sentVersion = version.number("version");
        heartbeatDue = false;
    }

    @Override
    public void close() {
        watch.close();
    }
}
