package dev.sluice.table.mirror;

import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.MirrorSource;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/** One table's place among the downloads, which lasts while the table moves from one to another. Thread-safe. */
public final class Membership implements AutoCloseable {
    final DownloadTarget target;

    private final Downloads downloads;
    private final Queue<CompletableFuture<Boolean>> refreshes = new ConcurrentLinkedQueue<>();

    /** Null while the table is not connected to a cluster. It changes under the lock of {@link Downloads}. */
    private volatile @Nullable Download download;

    /** Set if the table has failed to apply the last page. Confined to the download's thread. */
    boolean failed;
    /** Set from a failure until the table has caught up again. Meanwhile it shares no download, and backs off alone. */
    boolean isolated;

    Membership(Downloads downloads, DownloadTarget target) {
        this.downloads = downloads;
        this.target = target;
    }

    /** Starts downloading from the cluster. The table must not be connected. */
    public void connect(ClusterContext cluster, MirrorSource source) {
        downloads.place(new Download.Origin(cluster, source), List.of(this), startingPoint());
    }

    public boolean isConnected() {
        return download != null;
    }

    /** Completes once the table has stored everything that its topic holds now. */
    public CompletableFuture<?> refresh() {
        CompletableFuture<Boolean> request = new CompletableFuture<>();
        refreshes.add(request);
        var unused = request.whenComplete((result, error) -> refreshes.removeIf(CompletableFuture::isDone));
        passOn(request);
        return request;
    }

    /** A table that has left a download may have refused the page that ended the refresh. */
    private void passOn(CompletableFuture<Boolean> request) {
        Download asked = download;
        if (asked != null) {
            CompletableFuture<?> atEnd = asked.refresh();
            var unused = atEnd.thenRun(() -> {
                if (download == asked) {
                    request.complete(true);
                }
            });
            var unusedToo = request.whenComplete((result, error) -> atEnd.cancel(false));
        }
    }

    /** Makes the download look at the table's {@link DownloadTarget#startingPoint} soon. */
    public void wake() {
        Download current = download;
        if (current != null) {
            current.wake();
        }
    }

    @Nullable
    StartingPoint startingPoint() {
        return failed ? null : target.startingPoint();
    }

    @Nullable
    Download download() {
        return download;
    }

    void moveTo(@Nullable Download next) {
        download = next;
        refreshes.forEach(this::passOn);
    }

    /** Fails the refreshes that are waiting. */
    public void failRefreshes(Throwable error) {
        refreshes.forEach(request -> request.completeExceptionally(error));
    }

    /** Leaves the download, which ends with its last table. A page that is being handed out may still arrive. */
    @Override
    public void close() {
        downloads.remove(this);
    }
}
