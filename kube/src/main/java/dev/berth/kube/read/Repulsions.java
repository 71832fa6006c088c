package dev.berth.kube.read;

import dev.berth.schemas.LabelRule;
import dev.berth.schemas.Repulsion;
import io.fabric8.kubernetes.api.model.Affinity;
import io.fabric8.kubernetes.api.model.LabelSelector;
import io.fabric8.kubernetes.api.model.LabelSelectorRequirement;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodAffinityTerm;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;

/** A pod's required anti-affinity. Once the pod is on a node, it binds pods that declare nothing themselves. */
final class Repulsions {
    private Repulsions() {}

    static List<PodAffinityTerm> terms(Pod pod) {
        Affinity affinity = pod.getSpec().getAffinity();
        return affinity == null || affinity.getPodAntiAffinity() == null
                ? List.of()
                : affinity.getPodAntiAffinity().getRequiredDuringSchedulingIgnoredDuringExecution();
    }

    static List<Repulsion> of(Pod pod) {
        return terms(pod).stream()
                .filter(term -> term.getLabelSelector() != null)
                .map(term ->
                        new Repulsion(namespaces(pod, term), rules(term.getLabelSelector()), term.getTopologyKey()))
                .toList();
    }

    /** Berth does not watch namespace labels, so a selector on them is taken to match all: too wide, but never wrong. */
    private static List<String> namespaces(Pod pod, PodAffinityTerm term) {
        if (term.getNamespaceSelector() != null) {
            return List.of();
        }
        return term.getNamespaces().isEmpty() ? List.of(pod.getMetadata().getNamespace()) : term.getNamespaces();
    }

    private static List<LabelRule> rules(LabelSelector selector) {
        List<LabelRule> rules = new ArrayList<>();
        new TreeMap<>(selector.getMatchLabels())
                .forEach((key, value) -> rules.add(new LabelRule(key, List.of(value), true)));
        for (LabelSelectorRequirement expression : selector.getMatchExpressions()) {
            boolean wanted = expression.getOperator().equals("In")
                    || expression.getOperator().equals("Exists");
            rules.add(new LabelRule(expression.getKey(), expression.getValues(), wanted));
        }
        return rules;
    }
}
