package dev.sluice.upstream.kafka.produce;

import dev.sluice.upstream.OutboundBatch;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.kafka.network.BrokerAddress;
import dev.sluice.upstream.kafka.network.Transport;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.random.RandomGenerator;
import org.eclipse.microprofile.reactive.messaging.Message;
import org.jspecify.annotations.Nullable;

/**
 * The decisions of one session. It gives the topics their turns, and packs their record batches into requests. Only
 * topics that have something to do are looked at, so the cost of a step does not grow with the number of topics.
 */
final class Sender implements TopicProducer.Owner {
    private final ProducerContext context;
    private final Delivery delivery;
    private final Map<String, TopicProducer> byLocalTopic = new HashMap<>();
    private final Map<String, TopicProducer> byUpstreamTopic = new LinkedHashMap<>();
    private final Set<TopicProducer> awake = new LinkedHashSet<>();
    private final Set<TopicProducer> encodingWhenIdle = new LinkedHashSet<>();
    private final Map<BrokerAddress, Set<TopicProducer>> waitingByBroker = new LinkedHashMap<>();

    /** The broker that has just closed its connection on a request which was too large for it. */
    private @Nullable BrokerAddress closedOnLargeRequest;

    Sender(ProducerState state, ProducerStore store, Transport transport, RandomGenerator random) {
        context = new ProducerContext(state, store, transport, random);
        context.brokers.onBrokerFailure(this::brokerFailed);
        Runnable wakeTopics = () -> awake.addAll(byUpstreamTopic.values());
        delivery = state.settings.cluster().exactlyOnce()
                ? new TransactionManager(
                        context, wakeTopics, () -> byUpstreamTopic.values().forEach(TopicProducer::rewind))
                : new IdempotentDelivery(context, wakeTopics);
    }

    void accept(Message<OutboundBatch> message) {
        String localTopic = message.getPayload().topic();
        TopicProducer topic = byLocalTopic.computeIfAbsent(
                localTopic,
                unused -> byUpstreamTopic.computeIfAbsent(
                        context.settings.cluster().upstreamTopic(localTopic),
                        name -> new TopicProducer(context, context.state.topic(name), delivery, this)));
        topic.accept(message, context.state.lane(localTopic));
    }

    /**
     * Does all that can be done now, and returns when to call again if no event comes earlier.
     *
     * @throws UpstreamException if the session has failed
     */
    long step() throws InterruptedException {
        UpstreamException unreachable = context.brokers.clusterFailure();
        if (unreachable != null) {
            throw unreachable;
        }
        context.runDueTimers();
        long requestsBefore = context.brokers.requestCount();
        long nextRequestAt = takeTurns();
        // A request is written only by the next poll, so it would wait for the encoding.
        if (context.brokers.requestCount() == requestsBefore && !encodingWhenIdle.isEmpty()) {
            encodingWhenIdle.forEach(TopicProducer::allowEncoding);
            encodingWhenIdle.clear();
            nextRequestAt = takeTurns();
        }
        long wakeAt = Math.min(Math.min(nextRequestAt, context.nextTimerAt()), context.brokers.takeWakeAt());
        return encodingWhenIdle.isEmpty() ? wakeAt : context.now();
    }

    /** Gives turns until no topic is awake, and returns when the next delayed request is due. */
    private long takeTurns() throws InterruptedException {
        long nextRequestAt;
        do {
            while (!awake.isEmpty()) {
                Iterator<TopicProducer> first = awake.iterator();
                TopicProducer topic = first.next();
                first.remove();
                topic.step();
            }
            delivery.step();
            nextRequestAt = context.requests.sendDue();
            List.copyOf(waitingByBroker.keySet()).forEach(this::sendTo);
        } while (!awake.isEmpty());
        return nextRequestAt;
    }

    private void sendTo(BrokerAddress broker) {
        Set<TopicProducer> topics = Objects.requireNonNull(waitingByBroker.get(broker));
        if (!context.brokers.ready(broker)) {
            return;
        }
        ProduceCall call = new ProduceCall(context.settings);
        for (Iterator<TopicProducer> waiting = topics.iterator(); waiting.hasNext(); ) {
            TopicProducer topic = waiting.next();
            boolean hasRoom = topic.drainTo(broker, call);
            // A topic with more to send offers it again in its next turn, behind the others.
            waiting.remove();
            if (!hasRoom) {
                wake(topic);
                break;
            }
        }
        if (topics.isEmpty()) {
            waitingByBroker.remove(broker);
        }
        if (!call.isEmpty()) {
            context.brokers.send(broker, call.toRequest(delivery.transactionalId()), call.bytes(), outcome -> {
                if (outcome instanceof Transport.Disconnected lost
                        && lost.closedByPeer()
                        && call.bytes() > ProducerSettings.SAFE_REQUEST_BYTES) {
                    closedOnLargeRequest = broker;
                }
                call.complete(outcome);
            });
        }
    }

    private void brokerFailed(BrokerAddress broker, UpstreamException cause) {
        if (broker.equals(closedOnLargeRequest)) {
            // That says nothing about the link. If the link is down too, the next connection will show it.
            closedOnLargeRequest = null;
            context.brokers.forgive(broker);
        }
        context.requests.brokerFailed(broker, cause);
        Set<TopicProducer> waiting = waitingByBroker.remove(broker);
        if (waiting != null) {
            waiting.forEach(topic -> topic.recovery.brokerFailed(broker, cause));
            awake.addAll(waiting);
        }
    }

    /** Returns any message that is waiting for an answer, with which a failure of the session can be reported. */
    Optional<Message<OutboundBatch>> anyUnanswered() {
        return byUpstreamTopic.values().stream()
                .map(TopicProducer::anyUnanswered)
                .filter(Objects::nonNull)
                .findFirst();
    }

    @Override
    public void wake(TopicProducer topic) {
        awake.add(topic);
    }

    @Override
    public void encodeWhenIdle(TopicProducer topic) {
        encodingWhenIdle.add(topic);
    }

    @Override
    public void hasBatchFor(BrokerAddress broker, TopicProducer topic) {
        waitingByBroker.computeIfAbsent(broker, unused -> new LinkedHashSet<>()).add(topic);
    }
}
