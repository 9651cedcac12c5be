package dev.sluice.compare.servers;

import dev.sluice.compare.load.Workload;
import dev.sluice.compare.measure.Measurements;
import dev.sluice.compare.measure.ServerProcess;
import dev.sluice.compare.measure.Trial;
import java.nio.file.Path;
import java.util.concurrent.Callable;

/** Another product that accepts messages, for comparison. */
public abstract class Peer extends ServerProcess {
    Peer(Path folder, int port) {
        super(folder, port);
    }

    /** Warms up, times the workload, and checks that all of it is stored. */
    public abstract Measurements intake(Workload workload) throws Exception;

    public static Trial trial(String name, Callable<Peer> start, Workload workload) {
        return new Trial(name, () -> {
            try (Peer peer = start.call()) {
                return peer.intake(workload);
            }
        });
    }
}
