package dev.berth.api;

import dev.berth.core.Limits;
import dev.berth.core.state.ClusterState;
import dev.berth.ledger.client.FollowedCluster;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A cluster, as the API lists it.
 *
 * @param uid that of its kube-system namespace
 * @param reconciled false from a start or a gap until the cluster has been listed anew; nothing is placed meanwhile
 * @param stale its ingest has been silent for a while, so its holdings are the last that were known
 */
public record ClusterItem(
        String name,
        String uid,
        int devices,
        int pendingPods,
        @Nullable Instant lastSeen,
        boolean reconciled,
        long sequence,
        boolean stale) {
    static ClusterItem of(FollowedCluster cluster) {
        ClusterState state = cluster.state();
        return new ClusterItem(
                cluster.name(),
                state.header().getClusterUid(),
                state.deviceCount(),
                state.pendingPods(),
                cluster.lastSeen(),
                state.header().getSynced(),
                cluster.sequence(),
                cluster.lastSeen() == null
                        || cluster.lastSeen().plus(Limits.SILENCE).isBefore(Instant.now()));
    }
}
