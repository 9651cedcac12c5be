package dev.sluice.table.decode;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.hash.Hashing;
import dev.sluice.config.SchemaRegistrySettings;
import dev.sluice.config.Settings;
import dev.sluice.config.TableSettings;
import dev.sluice.message.internal.Backoff;
import dev.sluice.runtime.Listeners;
import dev.sluice.runtime.Registration;
import dev.sluice.runtime.Threads;
import dev.sluice.runtime.TimeSource;
import dev.sluice.schema.DecodingException;
import dev.sluice.schema.PayloadDecoder;
import dev.sluice.schema.SchemaSource;
import dev.sluice.store.Store;
import dev.sluice.upstream.Traffic;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.registry.RegistryClient;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The schemas of all tables: parsed ones in memory, all others in the store, and the thread that fetches missing ones.
 * Thread-safe, except that {@link #fetch} is for that thread only.
 */
public final class Schemas implements AutoCloseable {

    /** Enough for the largest key schema together with the largest value schema. */
    private static final int MAX_CACHED_CHARS = 2 * SchemaSource.MAX_CHARS + (64 << 10);

    private static final int SCHEMA_OVERHEAD_CHARS = 200;
    private static final int MAX_REMEMBERED_IDS = 1_000;
    private static final long FIRST_RETRY_MILLIS = 500;
    private static final long MAX_LINK_RETRY_MILLIS = 30_000;
    private static final long MAX_REFUSAL_RETRY_MILLIS = 600_000;

    /** @param retryAt on the monotonic clock */
    record Failure(String reason, UpstreamException.Scope scope, long retryAt, Backoff backoff) {}

    /** @param decoder null for a schema from a broker that cannot be used, because of the {@code fault} */
    record Parsed(int chars, long fingerprint, @Nullable PayloadDecoder decoder, String fault) {}

    /**
     * What the registry has answered.
     *
     * @param number the {@link #fetchCount} including this fetch
     * @param hasChanged whether the store had another schema with this id
     */
    record Fetched(String id, long fingerprint, long number, boolean hasChanged) {}

    /** All that depends on the registry's settings, so that a reload can replace it as a whole. */
    private static final class Registry {
        final RegistryClient client;
        final Cache<String, Failure> failures =
                CacheBuilder.newBuilder().maximumSize(MAX_REMEMBERED_IDS).build();

        volatile @Nullable Failure outage;

        Registry(SchemaRegistrySettings settings) {
            client = new RegistryClient(settings);
        }

        String url() {
            return client.settings().url();
        }
    }

    private final Store store;
    private final Function<TableSettings, Traffic> trafficOf;
    private final Listeners<Schemas> retryListeners = new Listeners<>();
    private final Listeners<Fetched> fetchListeners = new Listeners<>();
    private final AtomicLong fetchCount = new AtomicLong();
    private final SchemaChecker checker;

    /** A registry's schema is found by its URL and id, and a broker's by its source. */
    private final Cache<Object, Parsed> parsed = CacheBuilder.newBuilder()
            .concurrencyLevel(1)
            .maximumWeight(MAX_CACHED_CHARS)
            .weigher((Object key, Parsed schema) -> schema.chars + SCHEMA_OVERHEAD_CHARS)
            .build();

    /** Its thread exists only once a table has needed it. */
    private final ScheduledThreadPoolExecutor executor = new ScheduledThreadPoolExecutor(
            1, task -> Threads.daemon("sluice-schemas", task), new ThreadPoolExecutor.DiscardPolicy());

    private volatile @Nullable Registry registry;

    /** @param trafficOf returns the counters for the requests that a table causes */
    public Schemas(Store store, Settings settings, Function<TableSettings, Traffic> trafficOf) {
        this.trafficOf = trafficOf;
        this.store = store;
        this.registry = settings.schemaRegistry().map(Registry::new).orElse(null);
        this.checker = new SchemaChecker(this, () -> store.clock().now().elapsed(), trafficOf);
        executor.setRemoveOnCancelPolicy(true);
    }

    /** Takes the settings after a reload, which may also have renewed a file, and tries all missing schemas again. */
    public void reconfigure(Settings settings) {
        registry = settings.schemaRegistry().map(Registry::new).orElse(null);
        checker.onReload();
        retryListeners.fire(this);
    }

    /** Ends the back-offs, and tries all missing schemas again. */
    void retryNow() {
        Registry current = registry;
        if (current != null) {
            current.outage = null;
            current.failures.invalidateAll();
        }
        retryListeners.fire(this);
    }

    Registration onRetry(Runnable listener) {
        return retryListeners.add(unused -> listener.run());
    }

    /** The listener may block. */
    Registration onFetched(Consumer<Fetched> listener) {
        return fetchListeners.add(listener);
    }

    /** Returns how many fetches have begun. A fetch confirms a schema only for the uses before its beginning. */
    long fetchCount() {
        return fetchCount.get();
    }

    SchemaChecker checker() {
        return checker;
    }

    /** Returns whether the last request has failed for a reason that concerns all schemas. */
    boolean isUnreachable() {
        Registry current = registry;
        return current == null || current.outage != null;
    }

    ScheduledFuture<?> schedule(long delayMillis, Runnable task) {
        return executor.schedule(task, delayMillis, TimeUnit.MILLISECONDS);
    }

    /** Returns the decoder for a broker's schema. */
    PayloadDecoder decoderOf(SchemaSource source) throws DecodingException {
        Parsed schema = parsed.getIfPresent(source);
        if (schema == null) {
            schema = parse(source);
            parsed.put(source, schema);
        }
        if (schema.decoder == null) {
            throw new DecodingException("its schema cannot be used: " + schema.fault);
        }
        return schema.decoder;
    }

    /** Returns a registry's schema, which has a decoder, or null if it has yet to be fetched. Uses no network. */
    @Nullable
    Parsed find(String id) {
        Registry current = registry;
        if (current == null) {
            return null;
        }
        Parsed schema = parsed.getIfPresent(Map.entry(current.url(), id));
        return schema != null ? schema : load(current, id);
    }

    /** Synchronized with {@link #keep}, so that an outdated schema cannot replace a new one in memory. */
    private synchronized @Nullable Parsed load(Registry current, String id) {
        byte[] stored = store.schemas().get(current.url(), id);
        Parsed schema = stored == null ? null : parse(SchemaSource.decode(stored));
        if (schema == null || schema.decoder == null) {
            return null;
        }
        Parsed newer = parsed.asMap().putIfAbsent(Map.entry(current.url(), id), schema);
        return newer != null ? newer : schema;
    }

    /** Returns why the schema is not to be fetched yet, or null if it may be. */
    @Nullable
    Failure failureOf(String id) {
        Registry current = registry;
        if (current == null) {
            return new Failure(
                    SchemaRegistrySettings.PREFIX + "url is not set",
                    UpstreamException.Scope.CLUSTER,
                    Long.MAX_VALUE,
                    new Backoff(0, 0));
        }
        long now = TimeSource.SYSTEM.monotonic();
        return Stream.of(current.failures.getIfPresent(id), current.outage)
                .filter(failure -> failure != null && now < failure.retryAt)
                .findFirst()
                .orElse(null);
    }

    /** Returns whether the registry is known to have refused this one schema. */
    boolean hasRefused(String id) {
        Registry current = registry;
        return current != null && current.failures.getIfPresent(id) != null;
    }

    /** Fetches a schema, unless that has failed recently. Returns null if {@link #find} now has it. It blocks. */
    @Nullable
    Failure fetch(String id, TableSettings table) {
        return fetch(id, trafficOf.apply(table));
    }

    @Nullable
    Failure fetch(String id, Traffic traffic) {
        long number = fetchCount.incrementAndGet();
        Registry current = registry;
        Failure recent = failureOf(id);
        if (recent != null || current == null) {
            return recent;
        }
        try {
            download(current, id, number, traffic);
            current.outage = null;
            current.failures.invalidate(id);
            return null;
        } catch (UpstreamException | CompletionException e) {
            UpstreamException cause = UpstreamException.findIn(e).orElseThrow(() -> e);
            if (!cause.scope().isTopic()) {
                Failure outage = after(current.outage, cause);
                current.outage = outage;
                return outage;
            }
            Failure failure = after(current.failures.getIfPresent(id), cause);
            current.failures.put(id, failure);

            current.outage = null;
            return failure;
        }
    }

    private static Failure after(@Nullable Failure earlier, UpstreamException cause) {
        long maxMillis =
                cause.scope() == UpstreamException.Scope.LINK ? MAX_LINK_RETRY_MILLIS : MAX_REFUSAL_RETRY_MILLIS;
        Backoff backoff = earlier != null && earlier.scope == cause.scope()
                ? earlier.backoff
                : new Backoff(FIRST_RETRY_MILLIS, maxMillis);
        return new Failure(
                cause.reason(),
                cause.scope(),
                TimeSource.SYSTEM.monotonic() + backoff.nextDelayMillis(ThreadLocalRandom.current()),
                backoff);
    }

    private void download(Registry current, String id, long number, Traffic traffic) {
        SchemaSource source = current.client.fetch(id, false, traffic);
        Parsed schema = parse(source);
        String fault = schema.fault;
        if (schema.decoder == null && source.type().equals(SchemaSource.PROTOBUF)) {
            // Editions and groups can be read only from a descriptor.
            source = current.client.fetch(id, true, traffic);
            schema = parse(source);
        }
        if (schema.decoder == null) {
            throw new UpstreamException(UpstreamException.Scope.TOPIC, "it cannot be used: " + fault);
        }
        byte[] encoded = source.encode();
        byte[] stored = store.schemas().get(current.url(), id);
        boolean isNew = !Arrays.equals(stored, encoded);
        keep(current, id, isNew ? encoded : null, schema);
        checker.onFetched(id, isNew);
        fetchListeners.fire(new Fetched(id, schema.fingerprint, number, isNew && stored != null));
    }

    /**
     * The schema is stored before any row that it has decoded, since commits keep their order.
     *
     * @param encoded null if the store has it already
     */
    private synchronized void keep(Registry current, String id, byte @Nullable [] encoded, Parsed schema) {
        if (encoded != null && encoded.length <= store.quota().roomBytes()) {
            var unused = store.update(commit -> store.schemas().put(commit, current.url(), id, encoded));
        }
        parsed.put(Map.entry(current.url(), id), schema);
    }

    private static Parsed parse(SchemaSource source) {
        long fingerprint = Hashing.murmur3_128().hashBytes(source.encode()).asLong();
        try {
            return new Parsed(source.chars(), fingerprint, PayloadDecoder.of(source), "");
        } catch (DecodingException e) {
            return new Parsed(source.chars(), fingerprint, null, String.valueOf(e.getMessage()));
        }
    }

    /** Returns the number or GUID by which users know a schema. */
    static String nameOf(String id) {
        return id.substring(id.indexOf('/') + 1);
    }

    @Override
    public void close() {
        executor.shutdownNow();
    }
}
