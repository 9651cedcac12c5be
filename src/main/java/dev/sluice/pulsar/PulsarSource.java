package dev.sluice.pulsar;

import dev.sluice.table.Source;

/** Reads a topic for a mirror. */
public final class PulsarSource {
    public static final Source.Opener OPENER = new Source.Opener() {};

    private PulsarSource() {}
}
