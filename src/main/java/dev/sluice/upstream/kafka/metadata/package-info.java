/** Blocking look-ups of a cluster's leaders, coordinators and settings, for mirrors, status reports and the check. */
@NullMarked
package dev.sluice.upstream.kafka.metadata;

import org.jspecify.annotations.NullMarked;
