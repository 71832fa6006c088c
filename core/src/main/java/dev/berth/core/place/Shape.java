package dev.berth.core.place;

import dev.berth.core.state.ClusterState;
import dev.berth.schemas.Demand;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodTerm;
import dev.berth.schemas.Spread;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * All that decides where a pod fits. A pod's labels count only through the terms that they match, so that the pods of
 * one workload have one shape.
 *
 * @param repelledBy the anti-affinity terms of placed pods that match it
 * @param matchesOwn those of its own affinity and spread terms that it matches itself
 */
public record Shape(String namespace, Demand demand, Set<PodTerm> repelledBy, Set<PodTerm> matchesOwn) {
    public static Shape of(ClusterState state, PodFacts pod) {
        Demand demand = pod.getDemand();
        Stream<PodTerm> own = Stream.concat(
                demand.getAffinity().stream(), demand.getSpread().stream().map(Spread::getTerm));
        return new Shape(
                pod.getNamespace(),
                demand,
                matching(state.usage().repulsions().stream(), pod, state),
                matching(own, pod, state));
    }

    private static Set<PodTerm> matching(Stream<PodTerm> terms, PodFacts pod, ClusterState state) {
        return terms.filter(term -> Neighbours.matches(term, pod, state.fixtures()))
                .collect(Collectors.toUnmodifiableSet());
    }
}
