package dev.berth.core.place;

import static java.util.Objects.requireNonNull;

import dev.berth.core.Selections;
import dev.berth.core.place.Cause.Kind;
import dev.berth.core.state.Census;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.Fixtures;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.Demand;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodTerm;
import dev.berth.schemas.Preferences;
import dev.berth.schemas.Selection;
import dev.berth.schemas.Spread;
import dev.berth.schemas.TaintToleration;
import dev.berth.schemas.WeightedTerm;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What other pods mean for a shape: affinity, anti-affinity and spread, hard and soft. Good until the state changes. */
final class Neighbours {
    /** In the units of a preferred term's weight, which runs from 1 to 100. */
    private static final int PENALTY_PER_CROWDING_POD = 25;

    private static final int PENALTY_OUTSIDE_TOPOLOGY = 10_000;

    /** Pods that match every one of the terms. */
    private record Matching(List<PodTerm> terms, String topologyKey) implements Census {
        Matching(PodTerm term) {
            this(List.of(term), term.getTopologyKey());
        }

        @Override
        public boolean counts(PodFacts pod, Fixtures fixtures) {
            for (PodTerm term : terms) {
                if (!matches(term, pod, fixtures)) {
                    return false;
                }
            }
            return true;
        }
    }

    /** Pods that declare this anti-affinity term. */
    private record Repelling(PodTerm term) implements Census {
        @Override
        public String topologyKey() {
            return term.getTopologyKey();
        }

        @Override
        public boolean counts(PodFacts pod, Fixtures fixtures) {
            return pod.getDemand().getAntiAffinity().contains(term);
        }
    }

    /** Live pods that match, on the nodes that have all of the keys and that the spreading pod could use. */
    private record Spreading(
            PodTerm term,
            List<String> keys,
            @Nullable Selection nodes,
            @Nullable List<TaintToleration> tolerations) implements Census {
        @Override
        public String topologyKey() {
            return term.getTopologyKey();
        }

        /** As in kube-scheduler, a selector of everything counts nothing. */
        @Override
        public boolean counts(PodFacts pod, Fixtures fixtures) {
            return matches(term, pod, fixtures)
                    && !pod.getTerminating()
                    && !term.getLabels().equals(Selections.ALL);
        }

        @Override
        public boolean includes(NodeState node) {
            return keys.stream().allMatch(key -> node.label(key) != null)
                    && Selections.matches(nodes, node::label)
                    && (tolerations == null
                            || Selections.barringTaint(requireNonNull(node.facts()), tolerations) == null);
        }
    }

    /** Between that few and that many counted pods must be in the node's domain. */
    private record Bounds(
            String key,
            Map<String, Integer> counts,
            int least,
            int most,
            Cause outside,
            @Nullable Cause keyless) {}

    private record Pull(String key, Map<String, Integer> counts, int weight, int keylessPenalty) {}

    private final List<Bounds> bounds = new ArrayList<>();
    private final List<Pull> pulls = new ArrayList<>();

    private final @Nullable NetworkCost network;

    Neighbours(ClusterState state, Shape shape) {
        network = shape.peers() == null || shape.peers().obstacle() != null
                ? null
                : new NetworkCost(state, shape.peers());
        Demand demand = shape.demand();
        demand.getSpread().forEach(spread -> addSpread(state, shape, spread));
        addAffinity(state, shape);
        demand.getAntiAffinity().forEach(term -> addBar(state, new Matching(term), Kind.POD_ANTI_AFFINITY));
        shape.repelledBy().forEach(term -> addBar(state, new Repelling(term), Kind.REPELLED));
        Preferences preferences = demand.getPreferences();
        if (preferences != null) {
            for (WeightedTerm weighted : preferences.getPods()) {
                PodTerm term = weighted.getTerm();
                pulls.add(new Pull(term.getTopologyKey(), state.count(new Matching(term)), weighted.getWeight(), 0));
            }
            for (PodTerm term : preferences.getSpread()) {
                Map<String, Integer> counts = state.count(new Spreading(term, List.of(), null, null));
                pulls.add(new Pull(term.getTopologyKey(), counts, -PENALTY_PER_CROWDING_POD, PENALTY_OUTSIDE_TOPOLOGY));
            }
        }
    }

    static boolean matches(PodTerm term, PodFacts pod, Fixtures fixtures) {
        return (term.getNamespaces().contains(pod.getNamespace())
                        || (!term.getNamespaceLabels().getTerms().isEmpty()
                                && Selections.matches(
                                        term.getNamespaceLabels(), fixtures.labelsOf(pod.getNamespace())::get)))
                && Selections.matches(term.getLabels(), pod.getLabels()::get);
    }

    @Nullable
    Cause refusal(NodeState node) {
        for (Bounds each : bounds) {
            String domain = node.label(each.key());
            if (domain == null) {
                if (each.keyless() != null) {
                    return each.keyless();
                }
                continue;
            }
            int count = each.counts().getOrDefault(domain, 0);
            if (count < each.least() || count > each.most()) {
                return each.outside();
            }
        }
        return network == null ? null : network.refusal(node);
    }

    /** Whether any node's {@link #penalty} can differ from zero. */
    boolean hasPull() {
        return network != null || !pulls.isEmpty();
    }

    /** Lower is better. */
    long penalty(NodeState node) {
        long penalty = network == null ? 0 : network.cost(node);
        for (int i = 0; i < pulls.size(); i++) { // It runs for every node, mostly on an empty list.
            Pull pull = pulls.get(i);
            String domain = node.label(pull.key());
            penalty += domain == null
                    ? pull.keylessPenalty()
                    : -(long) pull.weight() * pull.counts().getOrDefault(domain, 0);
        }
        return penalty;
    }

    private void addSpread(ClusterState state, Shape shape, Spread spread) {
        Demand demand = shape.demand();
        String key = spread.getTerm().getTopologyKey();
        Map<String, Integer> counts = state.count(new Spreading(
                spread.getTerm(),
                demand.getSpread().stream()
                        .map(each -> each.getTerm().getTopologyKey())
                        .toList(),
                spread.getHonoursAffinity() ? demand.getNodes() : null,
                spread.getHonoursTaints() ? demand.getTolerations() : null));
        int fewest = counts.size() < Math.max(1, spread.getMinDomains()) ? 0 : Collections.min(counts.values());
        long most = (long) fewest + spread.getMaxSkew() - (shape.matchesOwn().contains(spread.getTerm()) ? 1 : 0);
        bounds.add(new Bounds(
                key,
                counts,
                0,
                (int) Math.min(most, Integer.MAX_VALUE),
                Cause.of(Kind.SPREAD, key),
                Cause.of(Kind.SPREAD_KEY, key)));
    }

    private void addAffinity(ClusterState state, Shape shape) {
        List<PodTerm> terms = shape.demand().getAffinity();
        List<Map<String, Integer>> counts = terms.stream()
                .map(term -> state.count(new Matching(terms, term.getTopologyKey())))
                .toList();
        // The first of a group that wants to be together has nobody to join.
        boolean first = shape.matchesOwn().containsAll(terms)
                && counts.stream().allMatch(domains -> domains.values().stream().allMatch(count -> count == 0));
        Cause unmet = Cause.of(Kind.POD_AFFINITY);
        for (int i = 0; i < terms.size(); i++) {
            bounds.add(new Bounds(
                    terms.get(i).getTopologyKey(), counts.get(i), first ? 0 : 1, Integer.MAX_VALUE, unmet, unmet));
        }
    }

    private void addBar(ClusterState state, Census census, Kind kind) {
        bounds.add(new Bounds(census.topologyKey(), state.count(census), 0, 0, Cause.of(kind), null));
    }
}
