package dev.berth.core.place;

import static java.util.Objects.requireNonNull;

import dev.berth.core.state.ClusterState;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.Demand;
import dev.berth.schemas.Preferences;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * {@code place(view, demand)}. Pods come in few shapes and one placement changes one node, so each demand keeps every
 * node's own verdict until that node changes. The answers are those of a fresh search: a function of the state alone.
 */
public final class Placer {
    /** Verdicts kept over all demands; about 24 bytes each, and more for a refusal. */
    private static final int VERDICTS_MAX = 1_000_000;

    private static final int DEMANDS_MAX = 4096;

    private final ClusterState state;
    private final Map<Demand, Ranking> rankings = new LinkedHashMap<>(16, 0.75f, true);

    public Placer(ClusterState state) {
        this.state = state;
    }

    public Outcome place(Shape shape) {
        Demand demand = shape.demand();
        if (!demand.getObstacles().isEmpty()) {
            return new Explanation(demand.getObstacles(), Map.of());
        }
        Checks checks = new Checks(state, shape);
        Cause everywhere = checks.refusalEverywhere();
        if (everywhere != null) {
            return new Explanation(
                    List.of(), Map.of(Cause.of(everywhere.kind(), everywhere.detail()), state.nodeCount()));
        }
        List<NodeState> nodes = state.nodeList();
        Demand ofNode = ofNodeAlone(demand);
        Ranking ranking = rankings.get(ofNode);
        if (ranking == null || ranking.stamps.length != nodes.size()) {
            ranking = new Ranking(ofNode, nodes.size());
            rankings.put(ofNode, ranking);
            forgetOldDemands(Math.min(DEMANDS_MAX, 1 + VERDICTS_MAX / (1 + nodes.size())));
        }
        NodeState best = ranking.best(nodes, checks);
        return best == null ? ranking.explain(nodes, checks) : (Fit) checks.search(best);
    }

    /** Workloads that differ only in which pods they seek or shun share their verdicts. */
    private static Demand ofNodeAlone(Demand demand) {
        Preferences all = demand.getPreferences();
        return new Demand(
                demand.getResources(),
                demand.getAsks(),
                demand.getNodes(),
                demand.getTolerations(),
                demand.getExclusives(),
                List.of(),
                List.of(),
                List.of(),
                demand.getStorage(),
                all == null ? null : new Preferences(all.getNodes(), List.of(), List.of(), all.getPacking()),
                List.of());
    }

    private void forgetOldDemands(int kept) {
        Iterator<Ranking> leastRecent = rankings.values().iterator();
        while (rankings.size() > kept) {
            leastRecent.next();
            leastRecent.remove();
        }
    }

    /** One demand's verdicts, by position in the node list. A stamp that differs marks one as out of date. */
    private static final class Ranking {
        private final NodeFit fit;
        private final long[] stamps;
        private final long[] costs;
        private final int[] penalties;
        private final @Nullable Cause[] causes;

        Ranking(Demand demand, int nodes) {
            fit = new NodeFit(demand);
            stamps = new long[nodes];
            costs = new long[nodes];
            penalties = new int[nodes];
            causes = new Cause[nodes];
        }

        /** Of equal nodes, the first by name. Only a node that would win is checked against the rest of the cluster. */
        @Nullable
        NodeState best(List<NodeState> nodes, Checks checks) {
            NodeState best = null;
            long lowestPenalty = Long.MAX_VALUE;
            long lowestCost = Long.MAX_VALUE;
            for (int i = 0; i < stamps.length; i++) {
                NodeState node = nodes.get(i);
                if (stamps[i] != node.stamp()) {
                    judge(i, node);
                }
                if (causes[i] == null) {
                    long penalty = penalties[i] + checks.penalty(node);
                    boolean better = penalty < lowestPenalty || (penalty == lowestPenalty && costs[i] < lowestCost);
                    if (better && checks.beyondNode(node) == null) {
                        best = node;
                        lowestPenalty = penalty;
                        lowestCost = costs[i];
                    }
                }
            }
            return best;
        }

        Explanation explain(List<NodeState> nodes, Checks checks) {
            return Explanation.of(IntStream.range(0, causes.length)
                    .mapToObj(i -> requireNonNull(causes[i] != null ? causes[i] : checks.beyondNode(nodes.get(i)))));
        }

        private void judge(int i, NodeState node) {
            stamps[i] = node.stamp();
            Verdict verdict = fit.search(node);
            causes[i] = verdict instanceof Cause cause ? cause : null;
            if (verdict instanceof Fit found) {
                costs[i] = BestFit.cost(fit.demand(), found);
                penalties[i] = BestFit.penalty(fit.demand(), node);
            }
        }
    }
}
