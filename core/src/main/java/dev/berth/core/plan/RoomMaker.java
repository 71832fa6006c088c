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
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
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
    private final Set<String> stuck;

    RoomMaker(ClusterState state, Placer placer, List<PodFacts> pods, Victims.Means means, Set<String> stuck) {
        this.stuck = stuck;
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
                .flatMap(nodes -> Stream.ofNullable(cheapest(List.copyOf(nodes))))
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

    /** A gang that must go whole frees other nodes too, which can make earlier victims needless. */
    private @Nullable Priced cheapest(List<NodeState> nodes) {
        Priced first = clear(nodes, List.of());
        List<PodRow> leaving = first == null
                ? List.of()
                : first.clearing().leaving().stream()
                        .map(uid -> requireNonNull(state.pod(uid)))
                        .toList();
        List<PodRow> gangs = leaving.stream()
                .filter(row -> row.getPod().getMember() != null)
                .collect(Collectors.groupingBy(
                        row -> requireNonNull(row.getPod().getMember()).getGang()))
                .values()
                .stream()
                .filter(members -> members.size() > 1)
                .flatMap(List::stream)
                .toList();
        Priced second =
                pods.size() == 1 || gangs.isEmpty() || gangs.size() == leaving.size() ? null : clear(nodes, gangs);
        return first != null && second != null && Victims.Cost.ORDER.compare(second.cost(), first.cost()) < 0
                ? second
                : first;
    }

    private @Nullable Priced clear(List<NodeState> nodes, List<PodRow> goneFirst) {
        Victims victims =
                new Victims(state, Collections.min(pods, Comparator.comparingInt(PodFacts::getPriority)), means, stuck);
        List<NodeState> likeliest = likeliestFirst(nodes, victims);
        Map<Shape, Prospects> prospects = new HashMap<>();
        List<Choice> choices = new ArrayList<>();
        try (Trial trial = new Trial(state)) {
            List<PodRow> leaving = victims.with(goneFirst);
            if (leaving == null) {
                return null;
            }
            take(trial, victims, leaving);
            for (PodFacts pod : pods) {
                Shape shape = Shape.of(state, pod);
                Fit fit = placer.placeAlong(shape, nodes);
                if (fit == null) {
                    fit = clearOne(
                            trial,
                            victims,
                            shape,
                            prospects.computeIfAbsent(
                                    shape, unused -> new Prospects(state, victims, shape, likeliest)));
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
        return new Priced(
                new Clearing(
                        choices,
                        requireNonNull(holds.get(true)),
                        requireNonNull(holds.get(false)),
                        means != Victims.Means.PATIENCE),
                victims.cost(victims.chosen()));
    }

    private @Nullable Fit clearOne(Trial trial, Victims victims, Shape shape, Prospects prospects) {
        Prospects.Prospect best = prospects.cheapestOf(Math.max(NODES_COMPARED_MIN, NODES_COMPARED / pods.size()));
        if (best == null) {
            return null;
        }
        take(trial, victims, best.leaving());
        return new Checks(state, shape).search(best.node()) instanceof Fit fit ? fit : null;
    }

    private static void take(Trial trial, Victims victims, List<PodRow> leaving) {
        victims.choose(leaving);
        leaving.forEach(row -> trial.remove(row.getPod()));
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
