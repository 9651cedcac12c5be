package dev.sluice.store.rocks;

import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;

/** An operation on the open database. */
interface RocksCall {
    void run(RocksDB rocks) throws RocksDBException;
}
