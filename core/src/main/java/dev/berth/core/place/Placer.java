package dev.berth.core.place;

import static java.util.Objects.requireNonNull;

import dev.berth.core.Demands;
import dev.berth.core.Limits;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.Demand;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * {@code place(view, demand)}. Pods come in few shapes and one placement changes one node, so each demand keeps every
 * node's own verdict until that node changes. The answers are those of a fresh search, except that a search
 * which runs out of its turn answers from the nodes that it has judged, and goes on from there the next time.
 */
public final class Placer {
    /** Verdicts kept over all demands; about 24 bytes each, and more for a refusal. */
    private static final int VERDICTS_MAX = 1_000_000;

    private static final int DEMANDS_MAX = 4096;

    private static final Cause UNJUDGED = Cause.of(Cause.Kind.SEARCH_EXHAUSTED);

    private final ClusterState state;
    private final Map<Shape, Ranking> rankings = new LinkedHashMap<>(16, 0.75f, true);

    public Placer(ClusterState state) {
        this.state = state;
    }

    public Outcome place(Shape shape) {
        if (!shape.obstacles().isEmpty()) {
            return new Explanation(shape.obstacles(), Map.of());
        }
        Checks checks = new Checks(state, shape);
        Cause everywhere = checks.refusalEverywhere();
        if (everywhere != null) {
            return new Explanation(
                    List.of(), Map.of(Cause.of(everywhere.kind(), everywhere.detail()), state.nodeCount()));
        }
        List<NodeState> nodes = state.nodeList();
        Ranking ranking = rankingFor(shape);
        NodeState best = ranking.best(nodes, nodes, checks, false);
        return best == null ? ranking.explain(nodes, checks) : (Fit) checks.search(best);
    }

    /** Among those nodes, which are in the order of merit. The pod's own preferences still outrank that. */
    public @Nullable Fit placeAlong(Shape shape, List<NodeState> nodes) {
        Checks checks = new Checks(state, shape);
        NodeState best = shape.obstacles().isEmpty() && checks.refusalEverywhere() == null
                ? rankingFor(shape).best(state.nodeList(), nodes, checks, true)
                : null;
        return best == null ? null : (Fit) checks.search(best);
    }

    /** At most how many pods of the shape each node could take, by its {@link NodeState#position}. */
    public int[] copies(Shape shape) {
        int[] copies = new int[state.nodeList().size()];
        Ranking ranking = rankingFor(shape);
        long turnEnds = ranking.beginTurn(state.nodeList());
        for (NodeState node : shape.obstacles().isEmpty() ? state.nodeList() : List.<NodeState>of()) {
            int i = node.position();
            ranking.refresh(i, node, turnEnds);
            if (ranking.causes[i] == null && ranking.copies[i] == 0) {
                ranking.copies[i] = Copies.atMost(state, shape, node);
            }
            copies[i] = ranking.causes[i] == null ? ranking.copies[i] : 0;
        }
        return copies;
    }

    private Ranking rankingFor(Shape shape) {
        int nodes = state.nodeList().size();
        Shape ofNode = new Shape("", Demands.ofNodeAlone(shape.demand()), Set.of(), Set.of(), shape.claims(), null);
        long poolStamp = shape.claims().specs().isEmpty() ? 0 : state.pools().stamp();
        Ranking ranking = rankings.get(ofNode);
        if (ranking == null || ranking.stamps.length != nodes || ranking.poolStamp != poolStamp) {
            int resumeAt = ranking == null ? 0 : ranking.resumeAt;
            ranking = new Ranking(ofNode.demand(), new NodeFit(state, ofNode), poolStamp, nodes);
            ranking.resumeAt = resumeAt;
            rankings.put(ofNode, ranking);
            forgetOldDemands(Math.min(DEMANDS_MAX, 1 + VERDICTS_MAX / (1 + nodes)));
        }
        return ranking;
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
        private final Demand demand;
        private final NodeFit fit;
        private final long poolStamp;
        private final long[] stamps;
        private final long[] costs;
        private final int[] penalties;

        /** Zero until it is asked for. */
        private final int[] copies;

        private final @Nullable Cause[] causes;

        /** Where the last turn ended, if it ended early. */
        private int resumeAt;

        Ranking(Demand demand, NodeFit fit, long poolStamp, int nodes) {
            this.demand = demand;
            this.fit = fit;
            this.poolStamp = poolStamp;
            stamps = new long[nodes];
            costs = new long[nodes];
            penalties = new int[nodes];
            copies = new int[nodes];
            causes = new Cause[nodes];
        }

        /** Of equal nodes, the first. Only a node that would win is checked against the rest of the cluster. */
        @Nullable
        NodeState best(List<NodeState> all, List<NodeState> nodes, Checks checks, boolean inOrder) {
            NodeState best = null;
            long lowestPenalty = Long.MAX_VALUE;
            long lowestCost = Long.MAX_VALUE;
            long turnEnds = beginTurn(all);
            for (int n = 0; n < nodes.size(); n++) {
                NodeState node = nodes.get(n);
                int i = node.position();
                refresh(i, node, turnEnds);
                if (causes[i] == null) {
                    long penalty = penalties[i] + checks.penalty(node);
                    boolean better =
                            penalty < lowestPenalty || (penalty == lowestPenalty && !inOrder && costs[i] < lowestCost);
                    if (better && checks.beyondNode(node) == null) {
                        best = node;
                        lowestPenalty = penalty;
                        lowestCost = costs[i];
                    }
                }
                if (inOrder && lowestPenalty == 0 && !checks.hasPull()) {
                    break;
                }
            }
            return best;
        }

        /** Goes on from where the last one ended. Returns the effort at which this one ends. */
        long beginTurn(List<NodeState> all) {
            long turnEnds = fit.effort() + Limits.EFFORT_PER_TURN;
            int from = resumeAt;
            resumeAt = 0;
            for (int n = 0; from > 0 && n < all.size(); n++) {
                int i = (from + n) % all.size();
                refresh(i, all.get(i), turnEnds);
            }
            return turnEnds;
        }

        void refresh(int i, NodeState node, long turnEnds) {
            if (stamps[i] != node.stamp() && fit.effort() < turnEnds) {
                judge(i, node);
            } else if (stamps[i] != node.stamp()) {
                causes[i] = node.facts() == null ? Cause.of(Cause.Kind.GONE) : UNJUDGED;
                resumeAt = resumeAt == 0 ? i : resumeAt;
            }
        }

        Explanation explain(List<NodeState> nodes, Checks checks) {
            return Explanation.of(IntStream.range(0, causes.length)
                    .mapToObj(i -> requireNonNull(causes[i] != null ? causes[i] : checks.beyondNode(nodes.get(i)))));
        }

        private void judge(int i, NodeState node) {
            stamps[i] = node.stamp();
            copies[i] = 0;
            Verdict verdict = fit.search(node);
            causes[i] = verdict instanceof Cause cause ? cause : null;
            if (verdict instanceof Fit found) {
                costs[i] = BestFit.cost(demand, found);
                penalties[i] = BestFit.penalty(demand, found);
            }
        }
    }
}
