package dev.berth.core.place;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Selections;
import dev.berth.core.state.Census;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.Fixtures;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.Dependency;
import dev.berth.schemas.NetworkCostFacts;
import dev.berth.schemas.PodFacts;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** How far each node is from a pod's placed peers, by Diktyo's rules. Good until the state changes. */
final class NetworkCost {
    private static final int SAME_ZONE = 1;
    private static final int UNKNOWN = 100;

    private record Location(String region, String zone) {
        static Location of(NodeState node) {
            return new Location(
                    requireNonNullElse(node.label("topology.kubernetes.io/region"), ""),
                    requireNonNullElse(node.label("topology.kubernetes.io/zone"), ""));
        }
    }

    /** The pods of one workload of one app, in any namespace. */
    private record Workload(String app, String name) implements Census {
        @Override
        public String topologyKey() {
            return Selections.NODE_NAME;
        }

        @Override
        public boolean counts(PodFacts pod, Fixtures fixtures) {
            return app.equals(pod.getLabels().get(Peers.APP))
                    && name.equals(pod.getLabels().get(Peers.WORKLOAD));
        }
    }

    /** {@code votes} is the peers that are near enough, less those that are too far. */
    private record Distance(long votes, long cost) {
        static final Distance NONE = new Distance(0, 0);

        Distance plus(long pods, Distance each) {
            return new Distance(votes + pods * each.votes, cost + pods * each.cost);
        }
    }

    private record Placed(long maxCost, Map<String, Integer> byNode, Map<Location, Integer> byLocation) {}

    private final NetworkCostFacts costs;
    private final List<Placed> peers = new ArrayList<>();
    private final Map<Location, Distance> fromLocation = new HashMap<>();

    NetworkCost(ClusterState state, Peers of) {
        costs = requireNonNullElse(
                state.fixtures().get(of.costs(), NetworkCostFacts.class), new NetworkCostFacts(Map.of(), Map.of()));
        for (Dependency dependency : of.dependencies()) {
            Placed placed = new Placed(
                    dependency.getMaxCost(),
                    state.count(new Workload(of.app(), dependency.getWorkload())),
                    new HashMap<>());
            placed.byNode().forEach((node, pods) -> {
                if (pods > 0) {
                    placed.byLocation().merge(Location.of(requireNonNull(state.node(node))), pods, Integer::sum);
                }
            });
            peers.add(placed);
        }
    }

    /** It is a majority vote, and no guarantee for each peer. */
    @Nullable
    Cause refusal(NodeState node) {
        return from(node).votes() < 0 ? Cause.of(Cause.Kind.NETWORK_COST) : null;
    }

    long cost(NodeState node) {
        return from(node).cost();
    }

    private Distance from(NodeState node) {
        Location here = Location.of(node);
        Distance total = fromLocation.computeIfAbsent(here, this::from);
        for (Placed placed : peers) {
            int beside = placed.byNode().getOrDefault(node.name(), 0);
            total = beside == 0
                    ? total
                    : total.plus(-beside, between(here, here, placed.maxCost())).plus(beside, new Distance(1, 0));
        }
        return total;
    }

    private Distance from(Location here) {
        Distance total = Distance.NONE;
        for (Placed placed : peers) {
            for (Map.Entry<Location, Integer> there : placed.byLocation().entrySet()) {
                total = total.plus(there.getValue(), between(here, there.getKey(), placed.maxCost()));
            }
        }
        return total;
    }

    private Distance between(Location here, Location there, long maxCost) {
        if (there.region().isEmpty() && there.zone().isEmpty()) {
            return new Distance(-1, UNKNOWN);
        } else if (here.equals(there)) {
            return new Distance(1, SAME_ZONE);
        }
        Long cost = here.region().equals(there.region())
                ? costs.getZones().getOrDefault(here.zone(), Map.of()).get(there.zone())
                : costs.getRegions().getOrDefault(here.region(), Map.of()).get(there.region());
        return cost == null ? new Distance(0, UNKNOWN) : new Distance(cost <= maxCost ? 1 : -1, cost);
    }
}
