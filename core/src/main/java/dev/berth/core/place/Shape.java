package dev.berth.core.place;

import dev.berth.core.state.ClusterState;
import dev.berth.core.state.Fixtures;
import dev.berth.schemas.Demand;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodTerm;
import dev.berth.schemas.Spread;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All that decides where a pod fits. A pod's labels count only through the terms that they match, so that the pods of
 * one workload have one shape.
 *
 * @param repelledBy the anti-affinity terms of placed pods that match it
 * @param matchesOwn those of its own affinity and spread terms that it matches itself
 */
public record Shape(
        String namespace,
        Demand demand,
        Set<PodTerm> repelledBy,
        Set<PodTerm> matchesOwn,
        ClaimNeeds claims,
        @Nullable Peers peers) {
    public static Shape of(ClusterState state, PodFacts pod) {
        Demand demand = pod.getDemand();
        Stream<PodTerm> own = Stream.concat(
                demand.getAffinity().stream(), demand.getSpread().stream().map(Spread::getTerm));
        return new Shape(
                pod.getNamespace(),
                demand,
                matching(state.usage().repulsions().stream(), pod, state),
                matching(own, pod, state),
                ClaimNeeds.of(state, pod),
                Peers.of(state.fixtures(), pod));
    }

    /** Why no node can take it. */
    public List<String> obstacles() {
        String ofPeers = peers == null ? null : peers.obstacle();
        return claims.obstacles().isEmpty() && ofPeers == null
                ? demand.getObstacles()
                : Stream.of(demand.getObstacles().stream(), claims.obstacles().stream(), Stream.ofNullable(ofPeers))
                        .flatMap(each -> each)
                        .toList();
    }

    /** Whether it matters to this shape, on any node but the pod's own, that the pod has come or gone. */
    public boolean heeds(PodFacts pod, boolean left, Fixtures fixtures) {
        if (left && (pod.getNamespace().equals(namespace) || demand.getStorage() != null)) {
            return true; // Its share of a quota, its claims and the volumes that it had been promised are free.
        }
        return (peers != null && peers.app().equals(pod.getLabels().get(Peers.APP)))
                || !Collections.disjoint(repelledBy, pod.getDemand().getAntiAffinity())
                || anyMatches(demand.getAffinity(), pod, fixtures)
                || anyMatches(demand.getAntiAffinity(), pod, fixtures)
                || (!demand.getSpread().isEmpty()
                        && anyMatches(
                                demand.getSpread().stream().map(Spread::getTerm).toList(), pod, fixtures));
    }

    private static boolean anyMatches(List<PodTerm> terms, PodFacts pod, Fixtures fixtures) {
        for (PodTerm term : terms) {
            if (Neighbours.matches(term, pod, fixtures)) {
                return true;
            }
        }
        return false;
    }

    private static Set<PodTerm> matching(Stream<PodTerm> terms, PodFacts pod, ClusterState state) {
        return terms.filter(term -> Neighbours.matches(term, pod, state.fixtures()))
                .collect(Collectors.toUnmodifiableSet());
    }
}
