package dev.sluice.bench;

import java.util.Locale;

/** A quantity that a scenario can measure. The order of the constants is the order of the table's columns. */
enum Figure {
    PER_SECOND("perSecond", "MSG/S", "%,.0f"),
    P50_MILLIS("p50Millis", "P50 MS", "%.2f"),
    P99_MILLIS("p99Millis", "P99 MS", "%.2f"),
    CPU_SECONDS_PER_MILLION("cpuSecondsPerMillion", "CPU S/M", "%.2f"),
    SYNCS("syncs", "SYNCS", "%,.0f"),
    DISK_BYTES_PER_MESSAGE("diskBytesPerMessage", "DISK B/MSG", "%.1f"),
    WIRE_BYTES_PER_MESSAGE("wireBytesPerMessage", "WIRE B/MSG", "%.1f"),
    WIRE_MBIT_PER_SECOND("wireMbitPerSecond", "MBIT/S", "%.1f"),
    IDLE_MIB("idleMiB", "BEFORE MIB", "%.1f"),
    PEAK_MIB("peakMiB", "PEAK MIB", "%.1f");

    final String jsonField;
    final String heading;
    private final String format;

    Figure(String jsonField, String heading, String format) {
        this.jsonField = jsonField;
        this.heading = heading;
        this.format = format;
    }

    String format(Number value) {
        return String.format(Locale.ROOT, format, value.doubleValue());
    }
}
