package dev.sluice.compare.servers;

import dev.sluice.bench.SimulatedLink;
import dev.sluice.compare.load.Workload;
import dev.sluice.compare.measure.ArrivalCounter;
import dev.sluice.compare.measure.ServerProcess;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** A broker to which the agent drains, directly or through a simulated link. */
public abstract class Broker extends ServerProcess {
    Broker(Path folder, int port) {
        super(folder, port);
    }

    /** Returns the settings of a cluster that reaches the broker directly. */
    public abstract List<String> cluster();

    /** Returns the settings of a cluster that reaches the broker only while a {@link #link} is open. */
    public abstract List<String> clusterBehindLink();

    /** With 0 bytes a second, the link's speed is not limited. */
    public abstract SimulatedLink link(long bytesPerSecond, long roundTripMillis) throws IOException;

    /** Creates the workload's topics if they are missing, and counts the messages that reach them from now on. */
    public abstract ArrivalCounter arrivals(Workload workload) throws Exception;
}
