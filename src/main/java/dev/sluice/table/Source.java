package dev.sluice.table;

import dev.sluice.config.ClusterSettings;
import dev.sluice.config.TableSettings;
import dev.sluice.forward.Fault;
import dev.sluice.forward.Uplink;
import dev.sluice.message.StoredMessage;
import java.util.List;

/**
 * One connection over which a mirror reads an upstream topic. It belongs to the mirror's thread. After any exception it
 * is closed, and the next one starts from the last checkpoint that was stored.
 */
public interface Source extends AutoCloseable {
    /** Makes sources of one kind, without connecting. */
    interface Opener {
        /** An empty checkpoint stands for the topic's beginning. */
        Source open(Uplink uplink, TableSettings table, byte[] checkpoint);
    }

    /** Reading on from the checkpoint might miss a delete. */
    final class Outdated extends RuntimeException {
        private static final long serialVersionUID = 1;

        public Outdated(String reason) {
            super(reason, null, false, false);
        }
    }

    /** Connects if need be, and learns which partitions there are and where each ends now. */
    void findEnd() throws Exception;

    /** The longest that it can go without that and still vouch for its deletes. */
    default long lookAgainMillis() {
        return Long.MAX_VALUE;
    }

    /** Whether all before that end has been polled. */
    boolean isAtEnd();

    /** A bounded number of messages. It waits for some for a second at most, or until woken. */
    List<StoredMessage> poll() throws Exception;

    /** The place after all that has been polled. */
    byte[] checkpoint();

    /** All that has come over the network. A healthy connection is silent for no longer than {@link #quietMillis}. */
    long receivedBytes();

    /** How many of the messages since the last call could not be decrypted. */
    default long takeUndecryptable() {
        return 0;
    }

    /** Ends a poll. Any thread may call it. */
    void wake();

    /** Says in plain words what an error of the client means. */
    Fault explain(Throwable error);

    @Override
    void close();

    /** How often a source has its broker say something, though nothing is new. */
    static long quietMillis(ClusterSettings cluster) {
        return 2 * cluster.requestTimeoutMillis();
    }
}
