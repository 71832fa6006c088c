package dev.berth.kube.read;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Selections;
import dev.berth.kube.hami.HamiRequests;
import dev.berth.schemas.Packing;
import dev.berth.schemas.PodTerm;
import dev.berth.schemas.Preferences;
import dev.berth.schemas.Selection;
import dev.berth.schemas.Spread;
import dev.berth.schemas.WeightedSelection;
import dev.berth.schemas.WeightedTerm;
import io.fabric8.kubernetes.api.model.Affinity;
import io.fabric8.kubernetes.api.model.NodeAffinity;
import io.fabric8.kubernetes.api.model.NodeSelector;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodAffinity;
import io.fabric8.kubernetes.api.model.PodAffinityTerm;
import io.fabric8.kubernetes.api.model.PodAntiAffinity;
import io.fabric8.kubernetes.api.model.TopologySpreadConstraint;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A pod's rules about nodes and about other pods. */
final class Affinities {
    private Affinities() {}

    /** The node selector and the required node affinity together; null if there is neither. */
    static @Nullable Selection nodes(Pod pod) {
        Map<String, String> labels = pod.getSpec().getNodeSelector();
        Selection selected = labels.isEmpty() ? null : new Selection(List.of(Selectors.equalTo(labels)));
        NodeSelector required = part(pod, Affinity::getNodeAffinity)
                .map(NodeAffinity::getRequiredDuringSchedulingIgnoredDuringExecution)
                .orElse(null);
        return required == null
                ? selected
                : Selections.both(
                        requireNonNullElse(selected, Selections.ALL), Selectors.of(required.getNodeSelectorTerms()));
    }

    static List<PodTerm> attractions(Pod pod) {
        return all(pod, Affinity::getPodAffinity, PodAffinity::getRequiredDuringSchedulingIgnoredDuringExecution)
                .map(term -> term(pod, term))
                .toList();
    }

    static List<PodTerm> repulsions(Pod pod) {
        return all(
                        pod,
                        Affinity::getPodAntiAffinity,
                        PodAntiAffinity::getRequiredDuringSchedulingIgnoredDuringExecution)
                .map(term -> term(pod, term))
                .toList();
    }

    static List<Spread> spread(Pod pod) {
        return pod.getSpec().getTopologySpreadConstraints().stream()
                .filter(Affinities::isHard)
                .map(spread -> new Spread(
                        term(pod, spread),
                        requireNonNullElse(spread.getMaxSkew(), 1),
                        requireNonNullElse(spread.getMinDomains(), 1),
                        !"Ignore".equals(spread.getNodeAffinityPolicy()),
                        "Honor".equals(spread.getNodeTaintsPolicy())))
                .toList();
    }

    /** Null if it has none. */
    static @Nullable Preferences preferences(Pod pod) {
        List<WeightedSelection> nodes = all(
                        pod,
                        Affinity::getNodeAffinity,
                        NodeAffinity::getPreferredDuringSchedulingIgnoredDuringExecution)
                .map(term -> new WeightedSelection(
                        term.getWeight(),
                        Selectors.of(Stream.ofNullable(term.getPreference()).toList())))
                .toList();
        List<WeightedTerm> pods = Stream.concat(
                        all(
                                        pod,
                                        Affinity::getPodAffinity,
                                        PodAffinity::getPreferredDuringSchedulingIgnoredDuringExecution)
                                .map(each -> new WeightedTerm(each.getWeight(), term(pod, each.getPodAffinityTerm()))),
                        all(
                                        pod,
                                        Affinity::getPodAntiAffinity,
                                        PodAntiAffinity::getPreferredDuringSchedulingIgnoredDuringExecution)
                                .map(each -> new WeightedTerm(-each.getWeight(), term(pod, each.getPodAffinityTerm()))))
                .toList();
        List<PodTerm> spread = pod.getSpec().getTopologySpreadConstraints().stream()
                .filter(each -> !isHard(each))
                .map(each -> term(pod, each))
                .toList();
        Packing packing = HamiRequests.nodePacking(pod);
        boolean none = nodes.isEmpty() && pods.isEmpty() && spread.isEmpty() && packing == Packing.DEFAULT;
        return none ? null : new Preferences(nodes, pods, spread, packing);
    }

    private static boolean isHard(TopologySpreadConstraint spread) {
        return "DoNotSchedule".equals(spread.getWhenUnsatisfiable());
    }

    /** The API server has merged the term's matchLabelKeys into its selector. */
    private static PodTerm term(Pod pod, PodAffinityTerm term) {
        boolean ownNamespace = term.getNamespaces().isEmpty() && term.getNamespaceSelector() == null;
        return new PodTerm(
                Selectors.of(term.getLabelSelector()),
                ownNamespace ? List.of(pod.getMetadata().getNamespace()) : term.getNamespaces(),
                Selectors.of(term.getNamespaceSelector()),
                term.getTopologyKey());
    }

    /** Servers before 1.34 leave a spread's matchLabelKeys to the scheduler. Adding them twice changes nothing. */
    private static PodTerm term(Pod pod, TopologySpreadConstraint spread) {
        Map<String, String> own = new HashMap<>(pod.getMetadata().getLabels());
        own.keySet().retainAll(spread.getMatchLabelKeys());
        Selection labels = Selections.both(
                Selectors.of(spread.getLabelSelector()), new Selection(List.of(Selectors.equalTo(own))));
        return new PodTerm(labels, List.of(pod.getMetadata().getNamespace()), Selections.NONE, spread.getTopologyKey());
    }

    private static <P> Optional<P> part(Pod pod, Function<Affinity, P> part) {
        return Optional.ofNullable(pod.getSpec().getAffinity()).map(part);
    }

    private static <P, T> Stream<T> all(Pod pod, Function<Affinity, P> part, Function<P, List<T>> terms) {
        return part(pod, part).map(terms).orElse(List.of()).stream();
    }
}
