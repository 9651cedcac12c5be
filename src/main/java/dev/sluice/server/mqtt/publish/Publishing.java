package dev.sluice.server.mqtt.publish;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.collect.Streams;
import dev.sluice.config.LiveSettings;
import dev.sluice.intake.Intake;
import dev.sluice.mqtt.MqttCounters;
import dev.sluice.server.mqtt.outbound.Outbound;
import dev.sluice.store.Store;
import io.netty.channel.EventLoop;
import java.util.function.Supplier;
import java.util.stream.LongStream;

/** What the publishers of all connections share. */
public final class Publishing {
    final Store store;
    final MqttCounters counters;
    final MessageConverter converter;
    final Appender appender;
    /** Has a client id once for each unfinished write that changes the client's stored packet ids. */
    final Multiset<String> changingPacketIds = HashMultiset.create();

    private final Wills wills;
    private final EventLoop eventLoop;
    private final PassedDeletes passedDeletes = new PassedDeletes();
    private final Supplier<LongStream> unhandledArrivals;
    private boolean hasForgottenInThisTurn;

    /** @param unhandledArrivals returns {@link Publisher#firstArrival} of each connection whose packets wait */
    public Publishing(
            EventLoop eventLoop,
            LiveSettings settings,
            Store store,
            Intake intake,
            Outbound outbound,
            MqttCounters counters,
            Supplier<LongStream> unhandledArrivals) {
        TopicQueue.Parts parts = new TopicQueue.Parts(
                eventLoop, new StoreAnswers(eventLoop), settings, store, intake, outbound, passedDeletes, counters);
        this.eventLoop = eventLoop;
        this.unhandledArrivals = unhandledArrivals;
        this.store = store;
        this.counters = counters;
        this.converter = new MessageConverter(settings, outbound);
        this.appender = new Appender(parts);
        this.wills = new Wills(parts, converter, appender);
    }

    /** Making room in the record takes a look at all connections, so it is tried once in a turn of the event loop. */
    boolean canRecordPassingDelete() {
        if (passedDeletes.isFull() && !hasForgottenInThisTurn) {
            hasForgottenInThisTurn = true;
            eventLoop.execute(() -> hasForgottenInThisTurn = false);
            passedDeletes.forgetUpTo(
                    Streams.concat(unhandledArrivals.get(), appender.retainedArrivals(), wills.arrivals())
                            .min()
                            .orElse(Long.MAX_VALUE));
        }
        return !passedDeletes.isFull();
    }

    public Wills wills() {
        return wills;
    }

    /** Call this after the packets of a read have been handled. */
    public void afterRead(int connections) {
        appender.afterRead(connections);
    }

    /** Takes no further messages, and submits none again. */
    public void close() {
        appender.close();
    }

    /** Counts the messages at QoS 0 that have been taken, and that the store has not appended. */
    public long countWaitingAtQos0() {
        return appender.countWaitingAtQos0();
    }

    /** Submits the messages that have been collected so far. */
    public void flush() {
        appender.flush();
    }
}
