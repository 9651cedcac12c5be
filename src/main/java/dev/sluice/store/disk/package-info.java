/**
 * The store's directory, its disk quota, and the store's exceptions. This package does not use RocksDB.
 *
 * <ul>
 *   <li>One agent at a time holds the directory, through a lock on the file {@code FORMAT}. Commands that only read
 *       share that lock.
 *   <li>A directory with a newer format is refused before anything in it is changed.
 *   <li>Senders are refused before the quota or the disk is full. The rest is kept for draining and compaction.
 * </ul>
 */
@NullMarked
package dev.sluice.store.disk;

import org.jspecify.annotations.NullMarked;
