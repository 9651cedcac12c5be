/** A client for registries with Confluent's API. It only reads, and no secret appears in its errors. */
@NullMarked
package dev.sluice.upstream.registry;

import org.jspecify.annotations.NullMarked;
