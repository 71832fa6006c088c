package dev.berth.core.place;

import dev.berth.core.Selections;
import dev.berth.core.place.Cause.Kind;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.DeviceState;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.Ask;
import dev.berth.schemas.ClaimPick;
import dev.berth.schemas.Demand;
import dev.berth.schemas.Exclusive;
import dev.berth.schemas.NodeFacts;
import dev.berth.schemas.NodeTaint;
import dev.berth.schemas.Pick;
import dev.berth.schemas.PodRow;
import dev.berth.schemas.Selection;
import dev.berth.schemas.Storage;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The hard checks whose answer depends on one node, its holders and the pools that it reaches. Good while {@link Pools#stamp} stays. */
public final class NodeFit {
    private static final NodeTaint CORDON = new NodeTaint("node.kubernetes.io/unschedulable", "", "NoSchedule");

    private final Demand demand;
    private final List<String> obstacles;
    private final ClaimNeeds claims;
    private final Candidates candidates;

    public NodeFit(ClusterState state, Shape shape) {
        demand = shape.demand();
        obstacles = shape.obstacles();
        claims = shape.claims();
        candidates = new Candidates(state);
    }

    /** Chooses devices on the node. */
    public Verdict search(NodeState node) {
        Cause cause = refusal(node);
        return cause == null ? withClaims(new CardSearch(node, demand.getAsks()).run(), null) : cause;
    }

    Verdict verify(NodeState node, List<List<Pick>> picks, List<List<ClaimPick>> claimPicks) {
        Cause cause = refusal(node);
        if (cause == null && claimPicks.size() != claims.specs().size()) {
            cause = Cause.of(Kind.WRONG_DEVICES);
        }
        return cause == null ? withClaims(DeviceFit.verify(node, demand.getAsks(), picks), claimPicks) : cause;
    }

    /** What all of its searches for claims have cost, in the unit of {@link Limits#EFFORT_PER_NODE}. */
    public long effort() {
        return candidates.effort();
    }

    private Verdict withClaims(Verdict cards, @Nullable List<List<ClaimPick>> picks) {
        return cards instanceof Fit fit && !claims.specs().isEmpty()
                ? new ClaimSearch(candidates, fit, claims.specs(), picks).run()
                : cards;
    }

    private @Nullable Cause refusal(NodeState node) {
        NodeFacts facts = node.facts();
        if (facts == null) {
            return Cause.of(Kind.GONE);
        }
        if (!obstacles.isEmpty()) {
            return Cause.of(Kind.OBSTACLE, obstacles.get(0));
        }
        Cause cause = selection(node, facts);
        if (cause == null && !demand.getAsks().isEmpty()) {
            cause = inventory(node);
        }
        if (cause == null && !demand.getExclusives().isEmpty()) {
            cause = exclusives(node);
        }
        if (cause == null && demand.getStorage() != null) {
            cause = VolumeFit.attachRefusal(node, facts, demand.getStorage());
        }
        return cause == null ? resources(node) : cause;
    }

    private @Nullable Cause selection(NodeState node, NodeFacts facts) {
        if (!facts.getManaged()) {
            return Cause.of(Kind.UNMANAGED);
        }
        if (facts.getUnschedulable() && !Selections.tolerates(demand.getTolerations(), CORDON)) {
            return Cause.of(Kind.CORDONED);
        }
        NodeTaint taint = Selections.barringTaint(facts, demand.getTolerations());
        if (taint != null) {
            return Cause.of(Kind.TAINT, taint.getKey());
        }
        if (demand.getNodes() != null && !Selections.matches(demand.getNodes(), node::label)) {
            return Cause.of(Kind.NODE_SELECTOR);
        }
        for (Selection reach : claims.reach()) {
            if (!Selections.matches(reach, node::label)) {
                return Cause.of(Kind.CLAIM_REACH);
            }
        }
        Storage storage = demand.getStorage();
        boolean reachable = storage == null
                || storage.getReachableFrom().stream().allMatch(nodes -> Selections.matches(nodes, node::label));
        return reachable ? null : Cause.of(Kind.VOLUME_REACH);
    }

    private @Nullable Cause inventory(NodeState node) {
        if (!node.signals().isEmpty()) {
            return Cause.of(Kind.NODE_SIGNAL, Collections.min(node.signals().keySet()));
        }
        for (Ask ask : demand.getAsks()) {
            int devices = 0;
            boolean partitioned = false;
            for (DeviceState device : node.devices().values()) {
                if (device.device().getResource().equals(ask.getResource())) {
                    devices++;
                    partitioned |= device.isPartitioned();
                }
            }
            if (devices == 0) {
                return Cause.of(Kind.NO_DEVICES, node.devices().isEmpty() ? "GPUs" : ask.getResource());
            }
            if (node.hasUnknownHolder()) {
                return Cause.of(Kind.UNKNOWN_HOLDER);
            }
            if (devices < ask.getCount() && !partitioned) {
                String detail = devices + (devices == 1 ? " card" : " cards") + " where " + ask.getCount()
                        + " distinct cards are needed";
                return new Cause(Kind.TOO_FEW_DEVICES, detail, ask.getCount(), devices);
            }
            if (node.allocatable(ask.getResource()) == 0) {
                return Cause.of(Kind.NOT_ADVERTISED, ask.getResource());
            }
        }
        return null;
    }

    private @Nullable Cause exclusives(NodeState node) {
        for (PodRow holder : Stream.concat(node.holders().values().stream(), node.promised().stream())
                .toList()) {
            for (Exclusive theirs : holder.getPod().getDemand().getExclusives()) {
                for (Exclusive ours : demand.getExclusives()) {
                    boolean overlap = ours.getPart().isEmpty()
                            || theirs.getPart().isEmpty()
                            || ours.getPart().equals(theirs.getPart());
                    if (ours.getKey().equals(theirs.getKey()) && overlap && !(ours.getShared() && theirs.getShared())) {
                        return Cause.of(Kind.EXCLUSIVE, ours.getKey());
                    }
                }
            }
        }
        return null;
    }

    private @Nullable Cause resources(NodeState node) {
        for (Map.Entry<String, Long> wanted : demand.getResources().entrySet()) {
            String resource = wanted.getKey();
            long available = node.allocatable(resource) - node.taken(resource);
            if (wanted.getValue() > available) {
                boolean kept = wanted.getValue() <= node.allocatable(resource) - node.used(resource);
                return kept
                        ? Cause.of(Kind.PROMISED)
                        : new Cause(Kind.RESOURCE, resource, wanted.getValue(), Math.max(0, available));
            }
        }
        return null;
    }
}
