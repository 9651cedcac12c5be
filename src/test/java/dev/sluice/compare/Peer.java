package dev.sluice.compare;

import java.nio.file.Path;
import java.util.concurrent.Callable;

/** Another product that accepts messages, for comparison. */
abstract class Peer extends ServerProcess {
    Peer(Path folder, int port) {
        super(folder, port);
    }

    /** Warms up, times the workload, and checks that all of it is stored. */
    abstract Measurements intake(Workload workload) throws Exception;

    static Trial trial(String name, Callable<Peer> start, Workload workload) {
        return new Trial(name, () -> {
            try (Peer peer = start.call()) {
                return peer.intake(workload);
            }
        });
    }
}
