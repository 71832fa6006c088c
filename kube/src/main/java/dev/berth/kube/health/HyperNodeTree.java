package dev.berth.kube.health;

import static java.util.Objects.requireNonNull;

import dev.berth.core.Limits;
import dev.berth.core.Sources;
import dev.berth.kube.Pods;
import dev.berth.kube.Untyped;
import dev.berth.schemas.SwitchFacts;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** Switches as Volcano's HyperNodes describe them. Selectors are matched again only when they or a node's labels change. */
public final class HyperNodeTree implements SwitchTree {
    private record Described(GenericKubernetesResource source, JsonNode spec, Members members, SwitchHealth health) {}

    private final Map<String, Map<String, String>> labelsByNode = new HashMap<>();

    /** The switches that have each node as a member of their own. */
    private final Map<String, Set<String>> leavesByNode = new HashMap<>();

    private Map<String, Described> described = Map.of();
    private Map<String, SwitchFacts> switches = Map.of();
    private Map<String, Map<String, String>> listedByNode = Map.of();

    /** Takes all that there are. */
    public void describe(List<GenericKubernetesResource> hyperNodes) {
        Map<String, Described> before = described;
        described = new TreeMap<>();
        hyperNodes.forEach(each -> described.put(
                each.getMetadata().getName(),
                read(each, before.get(each.getMetadata().getName()))));
        leavesByNode.values().forEach(leaves -> leaves.removeIf(leaf -> !described.containsKey(leaf)));
        listedByNode = new HashMap<>();
        described.forEach((name, each) -> each.health()
                .nodes()
                .forEach((node, reason) -> listedByNode
                        .computeIfAbsent(node, unused -> new TreeMap<>())
                        .put(Sources.SWITCH + name, reason)));
        switches = link();
    }

    public boolean isEmpty() {
        return described.isEmpty();
    }

    @Override
    public void nodeChanged(String node, @Nullable Map<String, String> labels) {
        labelsByNode.compute(node, (same, old) -> labels);
        leavesByNode.compute(
                node,
                (same, old) -> labels == null
                        ? null
                        : described.entrySet().stream()
                                .filter(each -> each.getValue().members().has(node, labels))
                                .map(Map.Entry::getKey)
                                .collect(Collectors.toCollection(TreeSet::new)));
    }

    @Override
    public Position positionOf(String node) {
        Set<String> above = new TreeSet<>();
        Map<String, String> faults = new TreeMap<>(listedByNode.getOrDefault(node, Map.of()));
        for (String leaf : leavesByNode.getOrDefault(node, Set.of())) {
            Optional.ofNullable(requireNonNull(switches.get(leaf)).getFault())
                    .ifPresent(fault -> faults.put(Sources.SWITCH + leaf, fault));
            for (SwitchFacts each = switches.get(leaf); each != null; each = switches.get(each.getParent())) {
                above.add(each.getName());
            }
        }
        return new Position(List.copyOf(above), faults);
    }

    @Override
    public Collection<SwitchFacts> switches() {
        return switches.values();
    }

    @SuppressWarnings("ReferenceEquality") // The mirror keeps one instance of each version.
    private Described read(GenericKubernetesResource source, @Nullable Described last) {
        if (last != null && last.source() == source) {
            return last;
        }
        JsonNode body = Untyped.of(source);
        JsonNode spec = body.path("spec");
        SwitchHealth health = SwitchHealth.read(body.path("status"), Pods.text(source, SwitchHealth.ANNOTATION));
        if (last != null && last.spec().equals(spec)) {
            return new Described(source, spec, last.members(), health);
        }
        Members members = Members.read(spec.path("members"));
        String name = source.getMetadata().getName();
        labelsByNode.forEach((node, labels) -> {
            Set<String> leaves = requireNonNull(leavesByNode.get(node));
            leaves.remove(name);
            if (members.has(node, labels)) {
                leaves.add(name);
            }
        });
        return new Described(source, spec, members, health);
    }

    /** A switch whose place in the tree is in doubt is given no parent. */
    private Map<String, SwitchFacts> link() {
        Map<String, List<String>> parents = new HashMap<>();
        described.forEach((name, each) -> each.members()
                .children()
                .forEach(child -> parents.computeIfAbsent(child, unused -> new ArrayList<>())
                        .add(name)));
        Map<String, SwitchFacts> linked = new TreeMap<>();
        described.forEach((name, each) -> {
            String misplaced = misplacement(name, parents);
            String parent = misplaced == null && parents.containsKey(name)
                    ? parents.get(name).get(0)
                    : "";
            JsonNode tier = each.spec().path("tier");
            String problem = misplaced != null
                    ? misplaced
                    : tier.canConvertToInt() && tier.asInt() >= 0
                            ? each.members().problem()
                            : "it has no tier";
            linked.put(
                    name,
                    new SwitchFacts(
                            name,
                            Math.max(0, tier.asInt(0)),
                            each.spec().path("tierName").asString(""),
                            parent,
                            each.health().fault(),
                            problem));
        });
        return linked;
    }

    private static @Nullable String misplacement(String name, Map<String, List<String>> parents) {
        List<String> own = parents.getOrDefault(name, List.of());
        if (own.size() > 1) {
            return "it has " + own.size() + " parents, among them " + own.get(0) + " and " + own.get(1);
        }
        List<String> upwards = new ArrayList<>();
        for (List<String> next = own;
                next.size() == 1 && !upwards.contains(next.get(0));
                next = parents.getOrDefault(next.get(0), List.of())) {
            upwards.add(next.get(0));
            if (next.get(0).equals(name)) {
                return "it is in a cycle, as a member of " + own.get(0);
            } else if (upwards.size() == Limits.SWITCH_DEPTH) {
                return "it is over " + Limits.SWITCH_DEPTH + " levels deep";
            }
        }
        return null;
    }
}
