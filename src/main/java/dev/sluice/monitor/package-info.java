/** What the agent says about itself: status, metrics and reports upstream. */
@NullMarked
package dev.sluice.monitor;

import org.jspecify.annotations.NullMarked;
