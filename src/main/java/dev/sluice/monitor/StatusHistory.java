package dev.sluice.monitor;

import java.util.List;
import java.util.Map;

/** The store's size and each cluster's counts over the last hour, oldest first. The last sample is the present. */
public record StatusHistory(List<Sample> samples) {
    public record Sample(long ageMillis, long usedBytes, Map<String, BacklogCounts> clusters) {}
}
