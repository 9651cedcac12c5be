package dev.sluice.upstream.kafka.network;

import java.util.List;
import java.util.stream.Stream;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.utils.Utils;

/** The address of a broker. Connections are kept by address, so a bootstrap server that is a broker needs only one. */
public record BrokerAddress(String host, int port) {
    public static BrokerAddress of(Node broker) {
        return new BrokerAddress(broker.host(), broker.port());
    }

    /** Parses a list of servers that the configuration has validated. */
    public static List<BrokerAddress> parseAll(String servers) {
        return Stream.of(servers.split(",", -1))
                .map(server -> new BrokerAddress(Utils.getHost(server), Utils.getPort(server)))
                .toList();
    }

    @Override
    public String toString() {
        return Utils.formatAddress(host, port);
    }
}
