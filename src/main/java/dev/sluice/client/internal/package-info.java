/**
 * What Sluice's command line and benchmarks need from the library beyond its public API. Nothing here is for users, and
 * any release may change it. This package depends on {@code dev.sluice.client}, and never the other way round.
 */
@NullMarked
package dev.sluice.client.internal;

import org.jspecify.annotations.NullMarked;
