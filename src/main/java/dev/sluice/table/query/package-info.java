/**
 * What a query means: its syntax, which rows it matches, and how values compare. Nothing here does I/O.
 *
 * <p>Filters and indexes both see a field only through {@link dev.sluice.table.query.FieldReader}, and compare only the
 * bytes of {@link dev.sluice.table.query.ValueEncoding}. That is why a query has the same result with an index as
 * without. {@code docs/queries.md} states the rules for users.
 */
@NullMarked
package dev.sluice.table.query;

import org.jspecify.annotations.NullMarked;
