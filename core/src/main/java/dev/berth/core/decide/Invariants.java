package dev.berth.core.decide;

import static java.util.Objects.requireNonNull;

import dev.berth.core.state.ClusterState;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.ClaimReserved;
import dev.berth.schemas.Placed;
import dev.berth.schemas.PodRow;
import org.jspecify.annotations.Nullable;

/** The ledger's first rules, checked on events and in another way than placement does. Each returns a breach, or null. */
public final class Invariants {
    private Invariants() {}

    public static @Nullable String before(ClusterState state, Object event) {
        if (!(event instanceof Placed placed)) {
            return null;
        }
        PodRow row = state.pod(placed.getUid());
        NodeState node = state.node(placed.getHolding().getNode());
        String pod = "the pod " + placed.getUid();
        if (row == null || row.getHolding() != null || placed.getAttempt() <= row.getAttempt()) {
            return pod + " was placed without waiting for a place";
        } else if (!state.header().getSynced()) {
            return pod + " was placed while the cluster was not watched";
        } else if (node == null || node.facts() == null) {
            return pod + " was placed on a node that does not exist";
        }
        boolean faulty = placed.getHolding().getGrants().stream()
                .map(grant -> node.devices().get(grant.getDevice()))
                .anyMatch(device -> !node.signals().isEmpty()
                        || (device != null && !device.row().getSignals().isEmpty()));
        return faulty ? pod + " was placed on a faulty node or device" : null;
    }

    public static @Nullable String after(ClusterState state, Object event) {
        if (event instanceof ClaimReserved reserved && state.pools().isOverbooked(reserved.getHolding())) {
            return "the claim " + reserved.getClaim() + " took what is not there";
        } else if (!(event instanceof Placed placed)) {
            return null;
        } else {
            NodeState node = requireNonNull(state.node(placed.getHolding().getNode()));
            boolean overbooked = placed.getHolding().getGrants().stream()
                            .map(grant -> node.devices().get(grant.getDevice()))
                            .anyMatch(device -> device == null || device.overbooked())
                    || requireNonNull(state.pod(placed.getUid()))
                            .getPod()
                            .getDemand()
                            .getResources()
                            .entrySet()
                            .stream()
                            .anyMatch(wanted -> wanted.getValue() > 0
                                    && node.used(wanted.getKey()) > node.allocatable(wanted.getKey()));
            return overbooked ? "the pod " + placed.getUid() + " took what is not there" : null;
        }
    }
}
