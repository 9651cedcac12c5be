package dev.sluice.upstream.kafka.produce;

import dev.sluice.message.internal.Backoff;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.kafka.metadata.TopicMetadata;
import dev.sluice.upstream.kafka.metadata.TopicRules;
import dev.sluice.upstream.kafka.network.BrokerAddress;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.protocol.Errors;

/** Keeps one topic's leaders and rules fresh during a session, and waits for a topic that the broker is creating. */
final class TopicLookup {
    private static final long RULES_MAX_AGE_MILLIS = TimeUnit.MINUTES.toMillis(5);

    /** How long a missing topic may take to appear. Once it has been reported as missing, each try is much shorter. */
    private static final long CREATION_MILLIS = 8_000;

    private static final long REPEATED_CREATION_MILLIS = 500;
    private static final long NEVER = Long.MIN_VALUE / 2;

    /** The topic's producer. */
    interface Listener {
        /** Something has arrived that the topic may have been waiting for. */
        void onUpdate();

        /** The topic has been deleted and made anew, and its batches have been discarded. */
        void onReplaced();

        void onFailure(UpstreamException failure);
    }

    private final ProducerContext context;
    private final TopicBuffer topic;
    private final Listener listener;
    private final Backoff creationBackoff = new Backoff(50, 1_000);
    private TopicMetadata metadata = TopicMetadata.missing();
    private long metadataAt = NEVER;
    private long rulesAt = NEVER;
    private boolean fetchingMetadata;
    private boolean fetchingRules;
    private boolean fetchingClock;
    private boolean clockFetched;
    private long notBefore = NEVER;
    private long missingSince = NEVER;
    private long createdAt = NEVER;
    private long rulesMissingSince = NEVER;

    /** The rules are fetched together with the first metadata, so they must be fetched again if the topic was new. */
    private boolean rulesPredateTopic;

    TopicLookup(ProducerContext context, TopicBuffer topic, Listener listener) {
        this.context = context;
        this.topic = topic;
        this.listener = listener;
    }

    TopicMetadata.Partition partition(int index) {
        return metadata.partition(index);
    }

    /** Returns whether the topic appeared less than this long ago. Its leaders may not have opened their logs yet. */
    boolean isYoungerThan(long millis) {
        return context.now() - createdAt < millis;
    }

    boolean areRulesYoungerThan(long millis) {
        return context.now() - rulesAt < millis;
    }

    void invalidateMetadata() {
        metadataAt = NEVER;
    }

    void invalidateRules() {
        rulesAt = NEVER;
    }

    /** Returns whether the metadata and the rules can be used. Fetches them if not, or if they will soon be too old. */
    boolean refresh() {
        long now = context.now();
        long maxAge = context.settings.metadataMaxAgeMillis();
        if (now < notBefore) {
            context.wakeAt(notBefore, listener::onUpdate);
            return false;
        }
        if (!fetchingMetadata && now - metadataAt >= maxAge - maxAge / 8) {
            fetchingMetadata = true;
            context.metadata.fetchMetadata(topic.name, this::onMetadata);
        }
        boolean mayExist = !topic.reportedMissing && missingSince == NEVER;
        if (!fetchingRules && mayExist && now - rulesAt >= RULES_MAX_AGE_MILLIS - RULES_MAX_AGE_MILLIS / 8) {
            fetchingRules = true;
            rulesPredateTopic = false;
            context.metadata.fetchRules(topic.name, this::onRules);
        }
        return now - metadataAt < maxAge && now - rulesAt < RULES_MAX_AGE_MILLIS && hasClock();
    }

    private boolean hasClock() {
        BrokerAddress leader = metadata.partition(0).leader();
        if (!clockFetched && leader != null && context.state.brokerClock.needsHint(topic.rules())) {
            clockFetched = fetchingClock = true;
            TopicRules rules = topic.rules();
            context.metadata.fetchNewestTimestamp(topic.name, leader, timestamp -> {
                fetchingClock = false;
                context.state.brokerClock.timestampFound(timestamp, rules, context.store.now());
                listener.onUpdate();
            });
        }
        return !fetchingClock;
    }

    private void onRules(Optional<TopicRules> rules) {
        fetchingRules = false;
        long now = context.now();
        if (rules.isPresent() || rulesPredateTopic) {
            rulesMissingSince = NEVER;
        } else if (rulesMissingSince == NEVER) {
            rulesMissingSince = now;
        }
        if (now - rulesMissingSince < CREATION_MILLIS) {
            // One broker can know a new topic before another does. Assumed rules would replace a backlog's timestamps.
            notBefore = now + creationBackoff.nextDelayMillis();
        } else if (!rulesPredateTopic) {
            topic.setRules(rules.orElse(TopicRules.ASSUMED));
            rulesAt = now;
        }
        listener.onUpdate();
    }

    private void onMetadata(TopicMetadata fresh) {
        fetchingMetadata = false;
        if (fresh.error() != Errors.NONE) {
            onMissing(fresh);
            return;
        }
        boolean replaced = topic.isReplacedBy(fresh.id(), fresh.partitions().size());
        if (replaced && topic.anyBatch(batch -> batch.inFlight)) {
            // The new topic may store those batches, so their outcomes must be known before any are encoded again.
            retryLater();
            return;
        }
        if (replaced || missingSince != NEVER || topic.reportedMissing) {
            createdAt = context.lastTopicCreatedAt = context.now();
            forgetRules();
        }
        topic.update(fresh.id(), fresh.partitions().size());
        topic.reportedMissing = false;
        metadata = fresh;
        metadataAt = context.now();
        missingSince = NEVER;
        creationBackoff.reset();
        if (replaced) {
            listener.onReplaced();
        }
        listener.onUpdate();
    }

    private void onMissing(TopicMetadata fresh) {
        long now = context.now();
        forgetRules();
        missingSince = missingSince == NEVER ? now : missingSince;
        // A broker creates many topics one after the other, so each new one gives the others more time.
        long waitedMillis = now - Math.max(missingSince, context.lastTopicCreatedAt);
        if (fresh.mayBeCreating()
                && waitedMillis < (topic.reportedMissing ? REPEATED_CREATION_MILLIS : CREATION_MILLIS)) {
            retryLater();
            return;
        }
        invalidateMetadata();
        missingSince = NEVER;
        topic.reportedMissing = true;
        creationBackoff.reset();
        listener.onFailure(fresh.failure());
    }

    private void forgetRules() {
        invalidateRules();
        rulesPredateTopic = true;
    }

    private void retryLater() {
        invalidateMetadata();
        notBefore = context.now() + creationBackoff.nextDelayMillis();
        listener.onUpdate();
    }
}
