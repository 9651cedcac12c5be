/**
 * RocksDB behind a small interface: column families, the layout of keys, reads, and atomic synced writes. No other
 * package imports RocksDB, and only the store's own packages import this one.
 *
 * <ul>
 *   <li>Every write is synced, and every read verifies checksums.
 *   <li>After a failed write, or a read that finds damage, all writes are refused until the database is reopened.
 *   <li>A call on a closed database throws an exception. It never touches freed native memory.
 * </ul>
 */
@NullMarked
package dev.sluice.store.rocks;

import org.jspecify.annotations.NullMarked;
