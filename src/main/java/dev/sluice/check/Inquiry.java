package dev.sluice.check;

import dev.sluice.forward.Fault;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.OptionalLong;

/** The questions that only a cluster's own client can ask. Each blocks, for about a request timeout at most. */
public interface Inquiry extends AutoCloseable {
    /** What the agent does with an upstream topic. */
    enum Use {
        WRITE,
        READ
    }

    /** A topic, under its upstream name. */
    record Topic(String name, Use use) {}

    /** Connects as the agent would, and gives the addresses that the cluster names for its brokers, if it does. */
    List<InetSocketAddress> logIn() throws Exception;

    Finding topic(String name, Use use) throws Exception;

    /** Whatever else this cluster's settings need of it. */
    default List<Finding> features() throws Exception {
        return List.of();
    }

    /** The cluster's wall clock, if it tells. */
    default OptionalLong clock() throws InterruptedException {
        return OptionalLong.empty();
    }

    /** Says in plain words what an error of the client means. */
    Fault explain(Throwable error);

    @Override
    void close();
}
