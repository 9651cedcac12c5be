package dev.sluice.intake;

import dev.sluice.config.Settings;
import dev.sluice.store.Store;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.Lanes;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Decides which clusters a request's untagged messages go to. The settings change at one point in the writer's order,
 * and a request follows those in force at its commit, even if it was encoded before a reload. Thread-safe.
 */
final class Router {
    /** New settings, which hold for the rest of this commit, and for later commits only if this one is synced. */
    private record Switch(Commit commit, TagResolver resolver) {}

    private final Store store;
    private volatile TagResolver resolver;
    private volatile @Nullable Switch pendingSwitch;

    Router(Store store, Settings settings) {
        this.store = store;
        this.resolver = new TagResolver(settings);
    }

    /** Returns the resolver with which to encode a new request. */
    TagResolver resolver() {
        return resolver;
    }

    /** Like {@link #switchTo}, but does nothing if no destination can have changed, as when only a token has. */
    void reconfigure(Settings next) {
        if (!resolver.hasSameRules(next)) {
            switchTo(next);
        }
    }

    /**
     * Puts the settings in force, and in the same commit gives the messages that were accepted without a cluster their
     * clusters. It blocks, and changes nothing if it throws.
     */
    void switchTo(Settings next) {
        TagResolver nextResolver = new TagResolver(next);
        List<String> clusters = List.copyOf(next.clusters().keySet());
        try {
            store.update(commit -> {
                        commit.endBatches();
                        if (!clusters.isEmpty()) {
                            Lanes.configure(commit, clusters, next::clustersOf);
                        }
                        commit.afterSync(() -> resolver = nextResolver);
                        pendingSwitch = new Switch(commit, nextResolver);
                    })
                    .join();
        } finally {
            pendingSwitch = null;
        }
    }

    /** Appends a request, after correcting its destinations if it was not encoded under the settings in force. */
    AppendResult append(Commit commit, AppendRequest request, Runnable onDelayed) {
        TagResolver inForce = resolverFor(commit);
        if (request.encodedUnder() == null || request.encodedUnder() == inForce) {
            return request.append(commit, store.schedule(), onDelayed);
        }
        // A tag may count as a cluster under only one of the two settings, and a batch must count it for all its
        // messages.
        commit.endBatches();
        AppendResult result = withCurrentDefaults(commit, request).append(commit, store.schedule(), onDelayed);
        commit.endBatches();
        return result;
    }

    AppendRequest withCurrentDefaults(Commit commit, AppendRequest request) {
        return request.withDefaults(resolverFor(commit).defaults(request.topic(), commit.findTopic(request.topic())));
    }

    /** Returns the resolver that is in force for a job of this commit. */
    TagResolver resolverFor(Commit commit) {
        Switch pending = pendingSwitch;
        return pending != null && pending.commit == commit ? pending.resolver : resolver;
    }
}
