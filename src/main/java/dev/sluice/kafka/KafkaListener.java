package dev.sluice.kafka;

import dev.sluice.config.Settings;
import dev.sluice.intake.Intake;
import dev.sluice.store.Store;
import io.vertx.core.Vertx;

/** The door for Kafka's producers. */
public final class KafkaListener implements AutoCloseable {
    public KafkaListener(Vertx vertx, Settings settings, Store store, Intake intake) {}

    /** Refuses, before Quarkus starts, what a user's mistake would make fail later. */
    public static void check(Settings settings) {}

    public void start() {}

    @Override
    public void close() {}
}
