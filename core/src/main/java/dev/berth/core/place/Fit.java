package dev.berth.core.place;

import dev.berth.core.state.NodeState;
import dev.berth.schemas.Ask;
import dev.berth.schemas.Certainty;
import dev.berth.schemas.Demand;
import dev.berth.schemas.Grant;
import dev.berth.schemas.Holding;
import dev.berth.schemas.Pick;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The pod fits on the node with these grants, listed in the order of its asks, and these volumes for its late claims. */
public record Fit(NodeState node, List<Grant> grants, Map<String, String> volumes) implements Verdict, Outcome {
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
