package dev.berth.core.plan;

import static java.util.Objects.requireNonNull;

import dev.berth.core.Demands;
import dev.berth.core.place.Checks;
import dev.berth.core.place.Fit;
import dev.berth.core.place.Placer;
import dev.berth.core.place.Shape;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodRow;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the cheapest room for pods that fit nowhere as things are. It takes them one by one. */
final class RoomMaker {
    /** Nodes that would do, among which the cheapest is taken. kube-scheduler looks at as many. */
    private static final int NODES_COMPARED = 100;

    private static final int NODES_COMPARED_MIN = 4;
    private static final int SWITCHES_COMPARED = 8;

    private record Priced(Clearing clearing, Victims.Cost cost) {}

    private final ClusterState state;
    private final Placer placer;
    private final List<PodFacts> pods;
    private final Victims.Means means;

    RoomMaker(ClusterState state, Placer placer, List<PodFacts> pods, Victims.Means means) {
        this.state = state;
        this.placer = placer;
        this.pods = pods;
        this.means = means;
    }

    /** All of the pods go among the nodes of one set. The sets are in the order of merit. */
    @Nullable
    Clearing within(List<? extends Collection<NodeState>> domains) {
        return domains.stream()
                .filter(this::isLargeEnough)
                .flatMap(nodes -> Stream.ofNullable(clear(List.copyOf(nodes))))
                .limit(SWITCHES_COMPARED)
                .min(Comparator.comparing(Priced::cost, Victims.Cost.ORDER))
                .map(Priced::clearing)
                .orElse(null);
    }

    /** Whether the nodes' resources would do if they were empty and could be pooled. */
    private boolean isLargeEnough(Collection<NodeState> nodes) {
        return pods.get(0).getDemand().getResources().keySet().stream()
                .allMatch(resource -> nodes.stream()
                                .mapToDouble(node -> node.allocatable(resource))
                                .sum()
                        >= pods.stream()
                                .mapToDouble(
                                        pod -> pod.getDemand().getResources().getOrDefault(resource, 0L))
                                .sum());
    }

    private @Nullable Priced clear(List<NodeState> nodes) {
        Victims victims =
                new Victims(state, Collections.min(pods, Comparator.comparingInt(PodFacts::getPriority)), means);
        List<NodeState> likeliest = likeliestFirst(nodes, victims);
        Map<Shape, List<NodeState>> hopeful = new HashMap<>();
        List<Choice> choices = new ArrayList<>();
        try (Trial trial = new Trial(state)) {
            for (PodFacts pod : pods) {
                Shape shape = Shape.of(state, pod);
                Fit fit = placer.placeAlong(shape, nodes);
                if (fit == null) {
                    fit = clearOne(
                            trial,
                            victims,
                            shape,
                            hopeful.computeIfAbsent(shape, unused -> new ArrayList<>(likeliest)));
                }
                if (fit == null) {
                    return null;
                }
                trial.reserve(pod, fit);
                choices.add(new Choice(pod, fit));
            }
        }
        Map<Boolean, List<String>> holds = victims.chosen().stream()
                .collect(Collectors.partitioningBy(
                        row -> row.getHolding() != null,
                        Collectors.mapping(row -> row.getPod().getUid(), Collectors.toList())));
        return victims.chosen().isEmpty()
                ? null
                : new Priced(
                        new Clearing(
                                choices,
                                requireNonNull(holds.get(true)),
                                requireNonNull(holds.get(false)),
                                means != Victims.Means.PATIENCE),
                        victims.cost(victims.chosen()));
    }

    /** Drops from the list the nodes that turn out to be no use. */
    private @Nullable Fit clearOne(Trial trial, Victims victims, Shape shape, List<NodeState> nodes) {
        NodeState bestNode = null;
        List<PodRow> best = null;
        int wanted = Math.max(NODES_COMPARED_MIN, NODES_COMPARED / pods.size());
        for (Iterator<NodeState> each = nodes.iterator(); each.hasNext() && wanted > 0; ) {
            NodeState node = each.next();
            List<PodRow> leaving = new NodeClearing(state, victims, shape, node).cheapest();
            if (leaving == null) {
                each.remove();
                continue;
            }
            wanted--;
            if (best == null || Victims.Cost.ORDER.compare(victims.cost(leaving), victims.cost(best)) < 0) {
                best = leaving;
                bestNode = node;
            }
        }
        if (best == null || bestNode == null) {
            return null;
        }
        victims.choose(best);
        best.forEach(row -> trial.remove(row.getPod()));
        return new Checks(state, shape).search(bestNode) instanceof Fit fit ? fit : null;
    }

    /** Those on which little stands that may go. */
    private static List<NodeState> likeliestFirst(List<NodeState> nodes, Victims victims) {
        Map<NodeState, Victims.Cost> costs = new LinkedHashMap<>();
        for (NodeState node : nodes) {
            List<PodRow> all = victims.on(node);
            List<PodRow> withDevices =
                    all.stream().filter(row -> Demands.hasDevices(row.getPod())).toList();
            if (!all.isEmpty()) {
                costs.put(node, victims.cost(withDevices.isEmpty() ? all : withDevices));
            }
        }
        return costs.entrySet().stream()
                .sorted(Map.Entry.comparingByValue(Victims.Cost.ORDER))
                .map(Map.Entry::getKey)
                .toList();
    }
}
