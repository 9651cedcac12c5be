package dev.sluice.kafka;

import dev.sluice.table.Source;

/** Reads a topic for a mirror. */
public final class KafkaSource {
    public static final Source.Opener OPENER = new Source.Opener() {};

    private KafkaSource() {}
}
