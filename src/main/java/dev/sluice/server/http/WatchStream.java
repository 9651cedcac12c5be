package dev.sluice.server.http;

import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.TableEvent;
import dev.sluice.message.internal.TableEvent.Kind;
import dev.sluice.table.Watch;
import org.jspecify.annotations.Nullable;

/** Streams the events of a table watch, as fast as the client reads. */
final class WatchStream implements ResponseStream {
    private static final long HEARTBEAT_MILLIS = 10_000;
    private static final int STALLED_HEARTBEATS = 6;

    private final Watch watch;
    private final RowWriter writer;
    private boolean finished;
    private long sentVersion = -1;
    private volatile boolean heartbeatDue;

    WatchStream(Watch watch, RowWriter writer) {
        this.watch = watch;
        this.writer = writer;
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
    public void onHeartbeat() {
        heartbeatDue = true;
        watch.dropIfStalled(STALLED_HEARTBEATS);
    }

    @Override
    public byte @Nullable [] next() {
        if (finished) {
            return null;
        }
        while (writer.hasRoom() && !finished) {
            TableEvent event = watch.next();
            if (event == null) {
                caughtUp();
                break;
            }
            writer.add(event);
            finished = event.kind() == Kind.DROPPED;
        }
        return writer.take();
    }

    private void caughtUp() {
        Json version = watch.version();
        if (writer.isBinary() && (version.number("version") != sentVersion || heartbeatDue)) {
            writer.add(TableEvent.of(Kind.VERSION, version));
        } else if (heartbeatDue) {
            writer.addHeartbeat();
        }
        sentVersion = version.number("version");
        heartbeatDue = false;
    }

    @Override
    public void close() {
        watch.close();
    }
}
