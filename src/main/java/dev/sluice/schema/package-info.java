/**
 * Turns Avro, Protobuf and JSON Schema payloads into JSON. This package does no I/O.
 *
 * <ul>
 *   <li>A payload is decoded with the schema that it was written with, so schemas may evolve in any way.
 *   <li>JSON is written while the payload is read, and no tree is built. Time, memory and depth are bounded, whatever
 *       the payload or the schema says.
 *   <li>Any fault of a payload or a schema is a {@link dev.sluice.schema.DecodingException}.
 * </ul>
 */
@NullMarked
package dev.sluice.schema;

import org.jspecify.annotations.NullMarked;
