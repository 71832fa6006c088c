package dev.berth.core.state;

import dev.berth.schemas.NodeFacts;
import dev.berth.schemas.PodFacts;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The counts of the censuses that were asked for lately, kept up as pods come and go. A cluster in which no pod has
 * such a constraint keeps none.
 */
final class Censuses {
    private static final int KEPT_MAX = 512;

    private final ClusterState state;
    private final Map<Census, Map<String, Integer>> kept = new LinkedHashMap<>(16, 0.75f, true);

    Censuses(ClusterState state) {
        this.state = state;
    }

    /** Every included domain has an entry. Synchronized because queries, which only read a state, run side by side. */
    synchronized Map<String, Integer> counts(Census census) {
        Map<String, Integer> counts = kept.get(census);
        if (counts == null) {
            counts = new HashMap<>();
            for (NodeState node : state.nodeList()) {
                String domain = domainOf(census, node);
                if (domain != null) {
                    long pods = node.holders().values().stream()
                            .filter(row -> census.counts(row.getPod(), state.fixtures()))
                            .count();
                    counts.merge(domain, (int) pods, Integer::sum);
                }
            }
            if (kept.size() == KEPT_MAX) {
                kept.remove(kept.keySet().iterator().next());
            }
            kept.put(census, counts);
        }
        return counts;
    }

    synchronized void charge(NodeState node, PodFacts pod, int sign) {
        kept.forEach((census, counts) -> {
            String domain = census.counts(pod, state.fixtures()) ? domainOf(census, node) : null;
            if (domain != null) {
                counts.merge(domain, sign, Integer::sum);
            }
        });
    }

    void nodeWillChange(@Nullable NodeFacts before, @Nullable NodeFacts after) {
        if (before == null
                || after == null
                || !before.getLabels().equals(after.getLabels())
                || !before.getTaints().equals(after.getTaints())) {
            clear();
        }
    }

    synchronized void clear() {
        kept.clear();
    }

    private static @Nullable String domainOf(Census census, NodeState node) {
        String domain = node.label(census.topologyKey());
        return domain != null && census.includes(node) ? domain : null;
    }
}
