/** The formats in which the status is written: JSON and Prometheus's text. Nothing here knows the status itself. */
@NullMarked
package dev.sluice.monitor.format;

import org.jspecify.annotations.NullMarked;
