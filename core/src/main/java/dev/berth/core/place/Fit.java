package dev.berth.core.place;

import dev.berth.core.state.NodeState;
import dev.berth.schemas.Ask;
import dev.berth.schemas.Certainty;
import dev.berth.schemas.Demand;
import dev.berth.schemas.Grant;
import dev.berth.schemas.Holding;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** The pod fits on the node with these grants, listed in the order of its asks. */
public record Fit(NodeState node, List<Grant> grants) implements Verdict, Outcome {
    public Holding reservation(Instant since) {
        Certainty certainty = grants.isEmpty() || node.lists() ? Certainty.NAMED : Certainty.COUNTED;
        return new Holding(node.name(), grants, certainty, since, false);
    }

    /** The device ids of each ask, as {@code Place} names them. */
    public static List<List<String>> devicesByAsk(Demand demand, List<Grant> grants) {
        List<List<String>> devices = new ArrayList<>(demand.getAsks().size());
        for (Ask ask : demand.getAsks()) {
            devices.add(grants.stream()
                    .filter(grant -> grant.getContainer() == ask.getContainer())
                    .map(Grant::getDevice)
                    .toList());
        }
        return devices;
    }
}
