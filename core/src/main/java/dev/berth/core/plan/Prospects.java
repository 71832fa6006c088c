package dev.berth.core.plan;

import dev.berth.core.place.Shape;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.Demand;
import dev.berth.schemas.PodRow;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The nodes that could be cleared for pods of one shape, and what that would take, while a gang is given room. */
final class Prospects {
    /** {@code stamp} is the node's when this was found. */
    record Prospect(NodeState node, List<PodRow> leaving, long stamp) {}

    private final ClusterState state;
    private final Victims victims;
    private final Shape shape;
    private final Set<NodeState> nodes;
    private final Map<NodeState, Prospect> found = new HashMap<>();

    /** What a node says of the shape can then change with each member that is placed elsewhere. */
    private final boolean looksBeyondNode;

    /** The likeliest nodes first. */
    Prospects(ClusterState state, Victims victims, Shape shape, List<NodeState> nodes) {
        this.state = state;
        this.victims = victims;
        this.shape = shape;
        this.nodes = new LinkedHashSet<>(nodes);
        Demand demand = shape.demand();
        this.looksBeyondNode = !demand.getSpread().isEmpty()
                || !demand.getAffinity().isEmpty()
                || !demand.getAntiAffinity().isEmpty()
                || shape.peers() != null;
    }

    /** Among the first that many that would do. */
    @Nullable
    Prospect cheapestOf(int count) {
        List<Prospect> some = new ArrayList<>();
        for (Iterator<NodeState> each = nodes.iterator(); each.hasNext() && some.size() < count; ) {
            Prospect prospect = found.compute(
                    each.next(), (node, known) -> known != null && stillHolds(known) ? known : search(node));
            if (prospect != null) {
                some.add(prospect);
            } else if (!looksBeyondNode) {
                each.remove();
            }
        }
        return some.stream()
                .min(Comparator.comparing(prospect -> victims.cost(prospect.leaving()), Victims.Cost.ORDER))
                .orElse(null);
    }

    /** A budget or a gang may have less to spare by now. */
    private boolean stillHolds(Prospect known) {
        return !looksBeyondNode
                && known.stamp() == known.node().stamp()
                && known.leaving().stream()
                        .allMatch(row ->
                                Objects.equals(row, state.pod(row.getPod().getUid())))
                && known.leaving().equals(victims.with(known.leaving()));
    }

    private @Nullable Prospect search(NodeState node) {
        List<PodRow> leaving = new NodeClearing(state, victims, shape, node).cheapest();
        return leaving == null ? null : new Prospect(node, leaving, node.stamp());
    }
}
