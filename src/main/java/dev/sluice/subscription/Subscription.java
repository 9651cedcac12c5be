package dev.sluice.subscription;

import dev.sluice.config.Settings;
import dev.sluice.config.SubscriptionSettings;
import dev.sluice.runtime.Listeners;
import dev.sluice.runtime.Registration;
import dev.sluice.store.log.Commit;
import dev.sluice.store.state.SubscriptionStore;
import java.util.Collections;
import java.util.List;
import java.util.NavigableMap;
import java.util.OptionalLong;
import java.util.SortedMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/**
 * The handle of one subscription, which shows only what is synced. Thread-safe. Futures complete on the writer thread,
 * and fail with a {@link SubscriptionException} or one of the store's exceptions.
 */
public final class Subscription {
    /** A connected consumer. It is not a record, because two with the same listener are still two. */
    private static final class Attachment {
        final boolean allowsReset;
        final Runnable onChange;

        Attachment(boolean allowsReset, Runnable onChange) {
            this.allowsReset = allowsReset;
            this.onChange = onChange;
        }
    }

    private final Subscriptions service;
    private final String name;
    private final List<Attachment> attachments = new CopyOnWriteArrayList<>();
    private volatile long usedAt;

    // Only the SubscriptionIndex changes these.
    final NavigableMap<String, Cursor> cursors = new ConcurrentSkipListMap<>();
    volatile SubscriptionRecord record;
    volatile boolean deleted;
    volatile boolean declaredSession;
    volatile boolean activeSession;

    Subscription(Subscriptions service, String name, SubscriptionRecord record, long usedAt) {
        this.service = service;
        this.name = name;
        this.record = record;
        this.usedAt = usedAt;
    }

    public String name() {
        return name;
    }

    public boolean isDeclared() {
        return record.declared();
    }

    /**
     * Returns whether the configuration lists the topic for this subscription, so that its backlog is never evicted.
     */
    public boolean declares(String topic) {
        return record.declares(topic);
    }

    /** Returns whether this is the subscription of an MQTT session. */
    public boolean isSession() {
        return name.startsWith(Subscriptions.SESSION_PREFIX);
    }

    /** Returns whether the configuration lists this MQTT session, so that its queue is never evicted. */
    public boolean isDeclaredSession() {
        return declaredSession;
    }

    /** Returns whether this is an MQTT session whose queue is not evicted at present. */
    public boolean isProtectedSession() {
        return declaredSession || activeSession;
    }

    /** Protects a session's queue while its client acknowledges. It is not stored. Runs on the writer thread. */
    public void setActiveSession(boolean isActive) {
        service.index().protectSession(this, declaredSession, isActive);
    }

    /** A handle stays deleted, even if its name is used again. */
    public boolean isDeleted() {
        return deleted;
    }

    public @Nullable String owner() {
        return record.owner();
    }

    /**
     * Returns whether the client may see and move this subscription, in the topics that it may read.
     *
     * @param client null for a client whose rights are not restricted
     */
    public boolean isUsableBy(@Nullable String client) {
        if (client == null) {
            return true;
        }
        Settings settings = service.settings();
        SubscriptionSettings.Declaration declaration =
                settings.subscriptions().declared().get(name);
        if (declaration != null) {
            return declaration.clients().isEmpty() || declaration.clients().contains(client);
        }
        // A client that is renamed or removed must not lock its successor out.
        String owner = owner();
        return owner == null
                || owner.equals(client)
                || !settings.access().clients().containsKey(owner);
    }

    /** Throws a {@link SubscriptionException} unless {@link #isUsableBy} the client. */
    public void checkUsableBy(@Nullable String client) {
        if (!isUsableBy(client)) {
            throw SubscriptionException.of(SubscriptionException.Reason.FORBIDDEN, name, "belongs to another client");
        }
    }

    /** Returns a number that changes with each reset. A consumer must read it before it reads a cursor. */
    public long epoch() {
        return record.epoch();
    }

    public @Nullable Cursor cursor(String topic) {
        return cursors.get(topic);
    }

    /** Returns a live view of the cursors, by topic. */
    public SortedMap<String, Cursor> cursors() {
        return Collections.unmodifiableSortedMap(cursors);
    }

    /** Reads the consumer's own bytes from the store. They are empty if none were saved. */
    public byte[] state() {
        return state(SubscriptionStore.WHOLE);
    }

    /** Returns about how large the consumer's own bytes are, for all topics together. */
    public long stateBytes() {
        return record.stateBytes();
    }

    public byte[] state(String topic) {
        byte[] state = deleted
                ? null
                : service.store().subscriptions().get(SubscriptionStore.Kind.CONSUMER_STATE, name, topic);
        return state == null ? new byte[0] : state;
    }

    public CompletableFuture<?> update(Update update) {
        touch();
        return service.store().update(commit -> update(commit, update));
    }

    /** Applies an update within the caller's job. If it is refused, it has written nothing. */
    public void update(Commit commit, Update update) {
        touch();
        SubscriptionEdit edit = service.edit(commit, this);
        update.applyTo(edit);
        edit.save();
    }

    /**
     * Acknowledges everything before the position. All acks that wait for the writer share one job. An ack from an
     * earlier epoch is ignored.
     */
    public CompletableFuture<?> acknowledge(String topic, long position, long epoch) {
        long end = service.store().end(topic);
        if (deleted || !cursors.containsKey(topic)) {
            return CompletableFuture.failedFuture(
                    deleted ? SubscriptionException.notFound(name) : SubscriptionException.notFollowed(name, topic));
        }
        if (position < 0 || position > end) {
            return CompletableFuture.failedFuture(SubscriptionException.beyondEnd(topic, position, end));
        }
        touch();
        return service.acks().save(this, topic, position, epoch);
    }

    /** Deletes the subscription with its state. It is refused if the subscription is declared. */
    public CompletableFuture<?> delete() {
        return service.store().update(commit -> service.edit(commit, this).delete());
    }

    /**
     * Registers a connected consumer. The subscription does not expire while it has one.
     *
     * @param allowsReset false if the consumer would not notice a reset or a deletion, which are then refused
     * @param onChange runs on the writer thread after a reset, the deletion, the appearance of a topic that matches a
     *     pattern, or a loss of messages. It must not block.
     */
    public Registration attach(boolean allowsReset, Runnable onChange) {
        Attachment attachment = new Attachment(allowsReset, onChange);
        attachments.add(attachment);
        return () -> {
            touch();
            attachments.remove(attachment);
        };
    }

    /** Returns the number of attached consumers. */
    public int consumers() {
        return attachments.size();
    }

    /** Records a use, which postpones the expiry. */
    public void touch() {
        usedAt = service.now();
    }

    /**
     * Returns the running time that is left until the subscription expires, unless it is declared or has a consumer.
     */
    public OptionalLong expiresInMillis() {
        long expiresAt = expiresAt(service.settings().subscriptions().expiryMillis());
        return expiresAt == Long.MAX_VALUE
                ? OptionalLong.empty()
                : OptionalLong.of(Math.max(0, expiresAt - service.now()));
    }

    /** Returns the store's elapsed time at which the subscription expires, or {@link Long#MAX_VALUE}. */
    long expiresAt(long maxExpiryMillis) {
        return isDeclared() || consumers() > 0
                ? Long.MAX_VALUE
                : usedAt + Math.min(record.expiryMillis(), maxExpiryMillis);
    }

    long usedAt(long now) {
        return consumers() > 0 ? now : usedAt;
    }

    boolean allowsReset() {
        return attachments.stream().allMatch(attachment -> attachment.allowsReset);
    }

    void notifyConsumers() {
        attachments.forEach(attachment -> Listeners.runIsolated(attachment.onChange));
    }
}
