package dev.berth.core.place;

import dev.berth.core.state.ClusterState;
import dev.berth.core.state.NodeState;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * {@code place(view, demand)}. Pods come in few shapes and one placement changes one node, so each shape keeps every
 * node's verdict until that node changes. The answers are those of a fresh search: a function of the state alone.
 */
public final class Placer {
    /** Verdicts kept over all shapes; about 20 bytes each. */
    private static final int VERDICTS_MAX = 1_000_000;

    private static final int SHAPES_MAX = 4096;

    private final ClusterState state;
    private final Map<NodeFit, Ranking> rankings = new LinkedHashMap<>(16, 0.75f, true);

    public Placer(ClusterState state) {
        this.state = state;
    }

    public Outcome place(Shape shape) {
        if (!shape.demand().getObstacles().isEmpty()) {
            return new Explanation(shape.demand().getObstacles(), Map.of());
        }
        List<NodeState> nodes = state.nodeList();
        NodeFit fit = NodeFit.of(state, shape);
        Ranking ranking = rankings.get(fit);
        if (ranking == null || ranking.stamps.length != nodes.size()) {
            ranking = new Ranking(nodes.size());
            rankings.put(fit, ranking);
            forgetOldShapes(Math.min(SHAPES_MAX, 1 + VERDICTS_MAX / (1 + nodes.size())));
        }
        NodeState best = ranking.best(nodes, fit);
        return best == null ? ranking.explain() : (Fit) fit.search(best);
    }

    private void forgetOldShapes(int kept) {
        Iterator<Ranking> leastRecent = rankings.values().iterator();
        while (rankings.size() > kept) {
            leastRecent.next();
            leastRecent.remove();
        }
    }

    /** One shape's verdicts, by position in the node list. A stamp that differs marks one as out of date. */
    private static final class Ranking {
        private static final long NO_FIT = Long.MAX_VALUE;

        private final long[] stamps;
        private final long[] costs;
        private final @Nullable Cause[] causes;
        private final Map<Cause, Cause> distinctCauses = new HashMap<>();

        Ranking(int nodes) {
            stamps = new long[nodes];
            costs = new long[nodes];
            causes = new Cause[nodes];
        }

        /** Of equal nodes, the first by name. */
        @Nullable
        NodeState best(List<NodeState> nodes, NodeFit fit) {
            NodeState best = null;
            long lowest = NO_FIT;
            for (int i = 0; i < stamps.length; i++) {
                NodeState node = nodes.get(i);
                if (stamps[i] != node.stamp()) {
                    stamps[i] = node.stamp();
                    Verdict verdict = fit.search(node);
                    costs[i] = verdict instanceof Fit found ? BestFit.cost(found) : NO_FIT;
                    causes[i] = verdict instanceof Cause cause ? distinctCauses.computeIfAbsent(cause, c -> c) : null;
                }
                if (costs[i] < lowest) {
                    lowest = costs[i];
                    best = node;
                }
            }
            return best;
        }

        Explanation explain() {
            Map<Cause, Integer> counts = new HashMap<>();
            for (Cause cause : causes) {
                if (cause != null && cause.kind() != Cause.Kind.GONE) {
                    counts.merge(cause, 1, Integer::sum);
                }
            }
            return new Explanation(List.of(), counts);
        }
    }
}
