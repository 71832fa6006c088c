package dev.berth.core.place;

import static java.util.Objects.requireNonNull;

import dev.berth.core.state.ClusterState;
import dev.berth.schemas.Demand;
import dev.berth.schemas.LabelRule;
import dev.berth.schemas.NodeFacts;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.Repulsion;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** All that decides where a pod fits: its demand, and the repulsions of placed pods that match it. */
public record Shape(Demand demand, Set<Repulsion> repelledBy) {
    public static Shape of(ClusterState state, PodFacts pod) {
        if (state.repellersByNode().isEmpty()) {
            return new Shape(pod.getDemand(), Set.of());
        }
        return new Shape(
                pod.getDemand(),
                state.repellersByNode().keySet().stream()
                        .filter(repulsion -> matches(repulsion, pod))
                        .collect(Collectors.toUnmodifiableSet()));
    }

    /** The label values, by topology key, of the nodes that this shape must stay away from. */
    Map<String, Set<String>> barredDomains(ClusterState state) {
        Map<String, Set<String>> barred = new HashMap<>();
        for (Repulsion repulsion : repelledBy) {
            for (String name :
                    state.repellersByNode().getOrDefault(repulsion, Map.of()).keySet()) {
                NodeFacts node = requireNonNull(state.node(name)).facts();
                String domain = node == null ? null : node.getLabels().get(repulsion.getTopologyKey());
                if (domain != null) {
                    barred.computeIfAbsent(repulsion.getTopologyKey(), unused -> new HashSet<>())
                            .add(domain);
                }
            }
        }
        return barred;
    }

    private static boolean matches(Repulsion repulsion, PodFacts pod) {
        List<String> namespaces = repulsion.getNamespaces();
        return (namespaces.isEmpty() || namespaces.contains(pod.getNamespace()))
                && repulsion.getRules().stream().allMatch(rule -> matches(rule, pod.getLabels()));
    }

    private static boolean matches(LabelRule rule, Map<String, String> labels) {
        String value = labels.get(rule.getKey());
        boolean found =
                value != null && (rule.getValues().isEmpty() || rule.getValues().contains(value));
        return found == rule.getWanted();
    }
}
