/** What every part of the agent may need: the device's clocks, memory budgets, buffer pools and thread helpers. */
@NullMarked
package dev.sluice.runtime;

import org.jspecify.annotations.NullMarked;
