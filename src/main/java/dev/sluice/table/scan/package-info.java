/**
 * Runs queries: chooses between a scan of the rows and an index, and produces the result in bounded steps.
 *
 * <ul>
 *   <li>An index only proposes keys. Each row is read and checked against the whole query before it is returned.
 *   <li>A query is not a snapshot. A row that does not change while the query runs is returned exactly once, if it
 *       matches.
 *   <li>Between two steps a query keeps no iterator and no row.
 * </ul>
 */
@NullMarked
package dev.sluice.table.scan;

import org.jspecify.annotations.NullMarked;
