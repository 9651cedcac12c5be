/** Look-ups of a cluster's leaders, coordinators, topic settings and clock. */
@NullMarked
package dev.sluice.upstream.kafka.metadata;

import org.jspecify.annotations.NullMarked;
