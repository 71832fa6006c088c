package dev.berth.core.plan;

import static java.util.Objects.requireNonNull;

import dev.berth.core.state.ClusterState;
import dev.berth.core.state.Fabric;
import dev.berth.core.state.Fixtures;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.GangFacts;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodRow;
import dev.berth.schemas.SwitchFacts;
import dev.berth.schemas.TopologyRule;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A gang as it stands: what it needs, and who has a place.
 *
 * @param facts null if its PodGroup does not exist
 * @param placed those that are on their way out are not among them
 */
public record Gang(String name, @Nullable GangFacts facts, List<PodRow> placed) {
    public static Gang of(ClusterState state, String name) {
        return new Gang(
                name,
                state.fixtures().get(Fixtures.gangKey(name), GangFacts.class),
                state.membersOf(name).stream()
                        .filter(row -> row.getHolding() != null && !row.getPod().getTerminating())
                        .toList());
    }

    /** Why these pods, which the state shows placed, must not be; or null. */
    public static @Nullable String refusal(ClusterState state, List<PodFacts> pods) {
        Set<String> gangs = pods.stream()
                .map(pod -> pod.getMember() == null ? "" : pod.getMember().getGang())
                .collect(Collectors.toSet());
        if (gangs.size() != 1 || gangs.contains("")) {
            return "the pods are not of one gang";
        }
        Gang gang = of(state, gangs.iterator().next());
        String obstacle = gang.obstacle(state.fabric());
        if (obstacle != null) {
            return obstacle;
        }
        if (gang.missing(List.of()) > 0) {
            return "its gang would be short of members";
        }
        boolean spansNothing = gang.nodes(state).size() <= 1 && !gang.isConfined();
        return spansNothing || !gang.domains(state).isEmpty() ? null : "its gang would span a switch that it must not";
    }

    /** Why no member can be placed, whatever room there is. */
    @Nullable
    String obstacle(Fabric fabric) {
        if (facts == null) {
            return "the PodGroup of its gang " + name + " does not exist";
        } else if (facts.getProblem() != null) {
            return "its gang " + name + " " + facts.getProblem();
        }
        String tierName =
                facts.getTopology() == null ? null : facts.getTopology().getTierName();
        return tierName != null && tierNamed(fabric, tierName).isEmpty()
                ? "its gang " + name + " names the tier \"" + tierName + "\", which no switch has"
                : null;
    }

    /** How many further members it needs, if those were placed too. */
    int missing(Collection<PodFacts> more) {
        return missingFrom(Stream.concat(placed.stream().map(PodRow::getPod), more.stream()));
    }

    /** The same, if only those had a place. */
    int missingFrom(Stream<PodFacts> members) {
        Map<String, Integer> byTask = countedWithDone(members);
        GangFacts needs = requireNonNull(facts);
        int inTasks = needs.getMinByTask().entrySet().stream()
                .mapToInt(min -> Math.max(0, min.getValue() - byTask.getOrDefault(min.getKey(), 0)))
                .sum();
        return Math.max(
                inTasks,
                needs.getMinMembers()
                        - byTask.values().stream().mapToInt(Integer::intValue).sum());
    }

    /** Those of the waiting members that some task cannot do without. */
    Set<PodFacts> neededByTasks(List<PodFacts> waiting) {
        Map<String, Integer> byTask = countedWithDone(placed.stream().map(PodRow::getPod));
        Set<PodFacts> needed = Collections.newSetFromMap(new IdentityHashMap<>());
        for (PodFacts pod : waiting) {
            if (byTask.merge(taskOf(pod), 1, Integer::sum)
                    <= requireNonNull(facts).getMinByTask().getOrDefault(taskOf(pod), 0)) {
                needed.add(pod);
            }
        }
        return needed;
    }

    /** Whether it must stay beneath one switch. */
    boolean isConfined() {
        TopologyRule rule = facts == null ? null : facts.getTopology();
        return rule != null && rule.getHard() && (rule.getTier() != null || rule.getTierName() != null);
    }

    /** For a gang with no obstacle. */
    int highestTier(Fabric fabric) {
        if (!isConfined()) {
            return Integer.MAX_VALUE;
        }
        TopologyRule rule = requireNonNull(requireNonNull(facts).getTopology());
        return rule.getTier() != null
                ? rule.getTier()
                : tierNamed(fabric, requireNonNull(rule.getTierName())).orElseThrow();
    }

    /** The switches beneath which all of it may be, lowest first. The root is last, unless the gang is confined. */
    List<Fabric.Switch> domains(ClusterState state) {
        Fabric fabric = state.fabric();
        int highest = highestTier(fabric);
        Set<NodeState> nodes = nodes(state);
        return Stream.concat(fabric.switches().stream(), isConfined() ? Stream.empty() : Stream.of(fabric.root()))
                .filter(each -> each.facts().getTier() <= highest
                        && each.facts().getProblem() == null
                        && !each.connected().isEmpty()
                        && each.connected().containsAll(nodes))
                .toList();
    }

    /** Those of its placed members that still exist. */
    Set<NodeState> nodes(ClusterState state) {
        return placed.stream()
                .map(row -> requireNonNull(
                        state.node(requireNonNull(row.getHolding()).getNode())))
                .filter(node -> node.facts() != null)
                .collect(Collectors.toSet());
    }

    private Map<String, Integer> countedWithDone(Stream<PodFacts> members) {
        Map<String, Integer> byTask = new HashMap<>(requireNonNull(facts).getDoneByTask());
        members.forEach(pod -> byTask.merge(taskOf(pod), 1, Integer::sum));
        return byTask;
    }

    private static String taskOf(PodFacts pod) {
        return requireNonNull(pod.getMember()).getTask();
    }

    private static OptionalInt tierNamed(Fabric fabric, String name) {
        return fabric.switches().stream()
                .map(Fabric.Switch::facts)
                .filter(each -> each.getTierName().equals(name))
                .mapToInt(SwitchFacts::getTier)
                .min();
    }
}
