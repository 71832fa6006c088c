package dev.berth.core.place;

import dev.berth.core.state.ClusterState;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.Ask;
import dev.berth.schemas.Certainty;
import dev.berth.schemas.ClaimHolding;
import dev.berth.schemas.ClaimReserved;
import dev.berth.schemas.ClaimRow;
import dev.berth.schemas.Demand;
import dev.berth.schemas.Grant;
import dev.berth.schemas.Holding;
import dev.berth.schemas.Pick;
import dev.berth.schemas.Place;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodRow;
import dev.berth.schemas.Promise;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * The pod fits on the node.
 *
 * @param grants in the order of its asks
 * @param volumes for its late claims
 * @param allotment for its resource claims that hold nothing yet
 */
public record Fit(NodeState node, List<Grant> grants, Map<String, String> volumes, Allotment allotment)
        implements Verdict, Outcome {
    Fit(NodeState node, List<Grant> grants) {
        this(node, grants, Map.of(), Allotment.NONE);
    }

    public Promise promise(List<String> leaving, boolean evicts) {
        return new Promise(
                node.name(),
                grants,
                allotment.grants().stream().flatMap(List::stream).toList(),
                leaving,
                evicts);
    }

    /** The next attempt for the pod that it was found for. */
    public Place proposal(PodRow pod) {
        return new Place(
                pod.getPod().getUid(),
                pod.getAttempt() + 1,
                node.name(),
                picks(pod.getPod().getDemand(), grants),
                allotment.picks());
    }

    /** For the pod that it was found for, and before the state changes. */
    public List<ClaimReserved> claimReservations(ClusterState state, PodFacts pod, Instant since) {
        List<ClaimReserved> reserved = new ArrayList<>();
        for (ClaimRow row : state.claims().of(pod)) {
            if (row.getHolding() == null) {
                ClaimHolding holding = allotment.reservation(reserved.size(), state.pools(), node, since);
                reserved.add(new ClaimReserved(row.getClaim().getName(), row.getAttempt() + 1, holding));
            }
        }
        return reserved;
    }

    public Holding reservation(Instant since) {
        Certainty certainty = grants.isEmpty() || node.lists() ? Certainty.NAMED : Certainty.COUNTED;
        return new Holding(node.name(), grants, volumes, certainty, since, false);
    }

    /** The grants as {@code Place} names them. */
    public static List<List<Pick>> picks(Demand demand, List<Grant> grants) {
        List<List<Pick>> picks = new ArrayList<>(demand.getAsks().size());
        for (Ask ask : demand.getAsks()) {
            picks.add(grantsFor(ask, grants).stream()
                    .map(grant -> new Pick(grant.getDevice(), grant.getSlice()))
                    .toList());
        }
        return picks;
    }

    public static List<Grant> grantsFor(Ask ask, List<Grant> grants) {
        return grants.stream()
                .filter(grant -> grant.getContainer() == ask.getContainer()
                        && grant.getResource().equals(ask.getResource()))
                .toList();
    }
}
