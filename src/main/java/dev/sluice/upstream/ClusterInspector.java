package dev.sluice.upstream;

import java.net.InetSocketAddress;
import java.util.List;
import java.util.OptionalLong;

/**
 * The steps of {@code sluice check} that need the broker's own client. A call fails if the cluster makes no progress
 * for about one request timeout.
 */
public interface ClusterInspector extends AutoCloseable {
    /** What the agent does with an upstream topic. */
    enum Use {
        WRITE,
        READ
    }

    /** A topic, under its upstream name. */
    record Topic(String name, Use use) {}

    /** Returns whether the agent would connect with TLS. */
    boolean usesTls();

    /** Returns the instruction for turning TLS on if it is off, or off if it is on, without a final full stop. */
    String tlsSwitchAdvice();

    /** Returns the names of the settings for logging in, as part of a sentence. */
    String loginSettings();

    /** Connects as the agent would, and returns the broker addresses that the cluster advertises, if any. */
    List<InetSocketAddress> logIn() throws Exception;

    Finding checkTopic(String name, Use use) throws Exception;

    /** Checks what the cluster's delivery settings require, such as permissions for transactions. */
    default List<Finding> checkDelivery() throws Exception {
        return List.of();
    }

    /** Returns the cluster's wall-clock time, if the cluster reveals it. */
    default OptionalLong clock() throws InterruptedException {
        return OptionalLong.empty();
    }

    /** Translates an error of the broker's client into a message for the user. */
    UpstreamException translate(Throwable error);

    @Override
    void close();
}
