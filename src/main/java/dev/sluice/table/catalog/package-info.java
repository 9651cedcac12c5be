/**
 * The stored records of tables, including those that are not in use, and the numbering and deletion of their
 * generations of rows.
 */
@NullMarked
package dev.sluice.table.catalog;

import org.jspecify.annotations.NullMarked;
