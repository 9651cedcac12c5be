package dev.sluice.table.mirror;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Assigns the mirrors to downloads. This object's lock guards each download's members and position. Thread-safe. */
public final class Downloads {
    private final List<Download> running = new ArrayList<>();

    /** Returns the membership of a table that is not connected yet. */
    public Membership newMembership(DownloadTarget target) {
        return new Membership(this, target);
    }

    /** Connects several tables before any download can begin, so that tables which start at one place share one. */
    public synchronized void connectTogether(Runnable connections) {
        connections.run();
    }

    /** Ends the downloads from clusters that a reload has changed or removed, and waits until they have ended. */
    public void disconnectRetiredClusters() {
        List<Download> ending;
        List<Membership> members;
        synchronized (this) {
            ending = running.stream()
                    .filter(download -> download.origin.cluster().isRetired())
                    .toList();
            members = ending.stream()
                    .flatMap(download -> download.members.stream())
                    .toList();
            members.forEach(this::remove);
        }
        ending.forEach(Download::awaitEnd);
        members.forEach(member -> member.target.onOffline("the settings of its cluster have changed"));
    }

    /** Adds tables to a download that is at their position, or else starts one for them. */
    synchronized void place(Download.Origin origin, List<Membership> members, @Nullable StartingPoint position) {
        Download download = position == null ? null : find(origin, position, other -> true);
        if (download != null) {
            download.admit(members);
            return;
        }
        download = new Download(this, origin);
        download.position = position;
        download.admit(members);
        running.add(download);
        download.start();
    }

    private @Nullable Download find(Download.Origin origin, StartingPoint position, Predicate<Download> isSuitable) {
        return running.stream()
                .filter(download -> download.origin.equals(origin) && isSuitable.test(download))
                .filter(download -> origin.isSame(position, download.position))
                .findFirst()
                .orElse(null);
    }

    synchronized void remove(Membership member) {
        Download download = member.download();
        member.moveTo(null);
        if (download != null && download.members.remove(member) && download.members.isEmpty()) {
            running.remove(download);
            download.stop();
        }
    }

    /** Returns the download's tables, whose position is about to change. None can join until {@link #regroup}. */
    synchronized List<Membership> beginStep(Download download) {
        download.position = null;
        return List.copyOf(download.members);
    }

    /**
     * Ends a step of a download. Moves away the tables that cannot go on with the others, and ends the download if
     * another one has the same position.
     *
     * @return where the download continues, or null if it has no table that can take a page
     */
    synchronized @Nullable StartingPoint regroup(Download download) {
        StartingPoint position = null;
        Map<Membership, @Nullable StartingPoint> leaving = new LinkedHashMap<>();
        for (Membership member : download.members) {
            StartingPoint own = member.startingPoint();
            position = position == null ? own : position;
            if (own == null || !download.origin.isSame(own, position)) {
                leaving.put(member, own);
            }
        }
        if (position == null) {
            return null;
        }
        download.members.removeAll(leaving.keySet());
        placeElsewhere(download.origin, leaving);

        if (download.members.stream().anyMatch(member -> member.isolated)) {
            return position;
        }
        // Tables that are up to date must not be handed to a download that has no connection.
        Download twin = find(download.origin, position, other -> other.isConnected() || !download.isConnected());
        if (twin != null) {
            twin.admit(download.members);
            download.members.clear();
            running.remove(download);
            return null;
        }
        download.position = position;
        return position;
    }

    /** Tables without a position stay together, since they may all begin the same rebuild. */
    private void placeElsewhere(Download.Origin origin, Map<Membership, @Nullable StartingPoint> tables) {
        List<Membership> waiting = new ArrayList<>();
        tables.forEach((member, position) -> {
            if (position == null) {
                waiting.add(member);
            } else {
                place(origin, List.of(member), position);
            }
        });
        if (!waiting.isEmpty()) {
            place(origin, waiting, null);
        }
    }
}
