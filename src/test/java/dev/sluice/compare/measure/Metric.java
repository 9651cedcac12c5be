package dev.sluice.compare.measure;

import java.util.Locale;

/** What a trial can measure. */
public enum Metric {
    RATE("%,.0f/s"),
    CPU("%.2f CPU s/M"),
    LOAD_CPU("%.2f CPU s/M to send"),
    IDLE_MEMORY("%.1f MiB"),
    PEAK_MEMORY("%.1f MiB"),
    BYTES("%.1f bytes"),
    PAGES("%.2f pages"),
    P99("%.2f ms"),
    WAIT("%,.0f ms"),
    LINK_PERCENT("%.0f%% full"),
    CORE_PERCENT("%.3f%% of a core"),
    DAILY_MEGABYTES("%.2f MB a day");

    private final String pattern;

    Metric(String pattern) {
        this.pattern = pattern;
    }

    public String format(double value) {
        return String.format(Locale.ROOT, pattern, value);
    }
}
