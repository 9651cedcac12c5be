package dev.sluice.reload;

import dev.sluice.config.AccessSettings;
import dev.sluice.config.ConfigException;
import dev.sluice.config.ConfigFile;
import dev.sluice.config.LiveSettings;
import dev.sluice.config.Settings;
import dev.sluice.runtime.SupervisedExecutor;
import dev.sluice.runtime.Supervisor;
import dev.sluice.runtime.TaskHealth;
import dev.sluice.runtime.Throwables;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jboss.logging.Logger;

/** Runs the reloads, one at a time on a thread of its own, and watches the files that the keys name. Thread-safe. */
public final class Reloader implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(Reloader.class);

    /** A renewed file is applied once two polls in a row have seen the same version. */
    private static final long POLL_MILLIS = 1_000;

    private static final long RETRY_MILLIS = 5_000;

    /**
     * The steps that need the agent's parts.
     *
     * @param check throws a {@link ConfigException} for settings with which the agent would not start
     * @param prepare precedes putting the settings in force. If it throws, the parts are given the old settings again.
     * @param onFileRenewed is given the key whose file has new content
     */
    public record Hooks(Consumer<Settings> check, Consumer<Settings> prepare, Consumer<String> onFileRenewed) {}

    private final LiveSettings settings;
    private final Hooks hooks;
    private final SupervisedExecutor executor = new SupervisedExecutor("sluice-reload");
    private final TaskHealth health = Supervisor.global().nonVital("Applying the settings");
    private final SharedRun<ReloadReport> reloads = new SharedRun<>(executor::execute, this::reloadNow);
    private final SharedRun<AccessSettings> accessReads = new SharedRun<>(
            executor::execute, () -> Settings.read(readEdited().config()).access());

    // Confined to the executor's thread.
    private ConfigSnapshot running;
    private ConfigSnapshot lastPolled;
    private boolean renewalDue;
    private boolean polling;
    private boolean retryScheduled;
    private boolean closed;

    /** @param started the configuration from which the settings were read */
    public Reloader(ConfigSnapshot started, LiveSettings settings, Hooks hooks) {
        this.settings = settings;
        this.hooks = hooks;
        this.running = started;
        this.lastPolled = started;
    }

    /** Starts watching the files. */
    public void start() {
        if (!running.files().isEmpty()) {
            executor.execute(this::schedulePoll);
        }
    }

    /**
     * Reads the configuration again and applies it. Fails with a {@link ConfigException} if nothing was changed because
     * it is bad.
     */
    public CompletableFuture<ReloadReport> reload() {
        return reloads.request();
    }

    /** Reads the access rules that a reload would put in force, and changes nothing. Empty if the file is bad. */
    public CompletableFuture<Optional<AccessSettings>> editedAccess() {
        return accessReads.request().handle((access, error) -> Optional.ofNullable(access));
    }

    private ConfigSnapshot readEdited() throws InterruptedException {
        ConfigSnapshot edited = running.readEdited();
        edited.refuseStreams();
        return edited;
    }

    private ReloadReport reloadNow() throws InterruptedException {
        try {
            ConfigFile edited = readEdited().config();
            // The file as a whole must be one with which the next start succeeds.
            readAndCheck(edited);
            ConfigChange change = ConfigChange.between(running.config(), edited);
            ConfigSnapshot next = ConfigSnapshot.of(change.effective());
            next.refuseStreams();
            Set<String> changed = new TreeSet<>(change.changed());
            changed.addAll(next.renewedSince(running));
            apply(next, readWithOldKeys(change));
            ReloadReport report = new ReloadReport(List.copyOf(changed), change.needsRestart(), change.overridden());
            LOG.info(report.summary());
            report.warnings().forEach(LOG::warn);
            return report;
        } catch (ReloadIncompleteException logged) {
            throw logged;
        } catch (RuntimeException | OutOfMemoryError e) {
            LOG.warnf(
                    "The reload is refused, and nothing changed: %s",
                    e instanceof ConfigException ? e.getMessage() : Throwables.rootMessage(e));
            throw e;
        }
    }

    private Settings readAndCheck(ConfigFile config) {
        Settings read = Settings.read(config);
        hooks.check.accept(read);
        return read;
    }

    /**
     * A file that is valid by itself may not be so with the old values, as when it removes the token of an open port.
     */
    private Settings readWithOldKeys(ConfigChange change) {
        try {
            return readAndCheck(change.effective());
        } catch (ConfigException e) {
            throw change.needsRestart().isEmpty()
                    ? e
                    : new ConfigException(
                            String.join(", ", change.needsRestart()),
                            "only a restart can change this, and the rest of the file does not work without that: "
                                    + e.getMessage());
        }
    }

    private void apply(ConfigSnapshot next, Settings nextSettings) {
        if (closed) {
            throw new ConfigException("the agent", "is stopping");
        }
        try {
            hooks.prepare.accept(nextSettings);
        } catch (RuntimeException e) {
            putInForce(settings.get());

            throw e;
        }
        List<String> renewed = next.renewedSince(running);
        running = next;
        lastPolled = next;
        renewalDue = false;
        schedulePoll();
        putInForce(nextSettings);
        renewed.forEach(hooks.onFileRenewed);
    }

    /** If a part fails to follow, as on a store that is being repaired, the status says so until a retry succeeds. */
    private void putInForce(Settings next) {
        try {
            settings.set(next);
            health.succeeded();
        } catch (RuntimeException e) {
            health.failed(e);
            if (!retryScheduled) {
                retryScheduled = true;
                executor.schedule(RETRY_MILLIS, this::retry);
            }
            throw new ReloadIncompleteException(e);
        }
    }

    private void retry() {
        retryScheduled = false;
        try {
            if (!closed) {
                putInForce(settings.get());
            }
        } catch (ReloadIncompleteException reported) {
            // The next retry is scheduled.
        }
    }

    private void schedulePoll() {
        if (!polling && !running.files().isEmpty()) {
            polling = true;
            executor.schedule(POLL_MILLIS, this::poll);
        }
    }

    private void poll() {
        polling = false;
        ConfigSnapshot current = running.withCurrentFiles();
        if (!current.equals(lastPolled)) {
            lastPolled = current;
            renewalDue = true;
        } else if (renewalDue) {
            renewalDue = false;
            renew(current);
        }
        schedulePoll();
    }

    /**
     * Uses the keys that are in force, because an edit of the configuration may be unfinished until someone reloads.
     */
    private void renew(ConfigSnapshot current) {
        String keys = String.join(", ", current.renewedSince(running));
        try {
            current.refuseStreams();
            apply(current, readAndCheck(current.config()));
            LOG.infof("Picked up the renewed files of %s", keys);
        } catch (ConfigException e) {
            LOG.warnf("The renewed files of %s are not used, and the old ones stay in force: %s", keys, e.getMessage());
        } catch (RuntimeException | OutOfMemoryError e) {
            Supervisor.global().report("Picking up renewed files", e);
        }
    }

    /** Waits for a reload that is running, so that it starts no part after the agent has stopped it. */
    @Override
    public void close() {
        executor.call(() -> closed = true);
        executor.close();
        health.close();
    }
}
