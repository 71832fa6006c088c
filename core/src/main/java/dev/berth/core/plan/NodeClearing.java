package dev.berth.core.plan;

import dev.berth.core.Demands;
import dev.berth.core.place.Cause;
import dev.berth.core.place.Checks;
import dev.berth.core.place.Fit;
import dev.berth.core.place.Shape;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.PodRow;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Finds the cheapest set of one node's pods whose leaving lets one pod in. */
final class NodeClearing {
    /** Enough for every set of up to seven pods. */
    private static final int SETS_TRIED_MAX = 128;

    private final ClusterState state;
    private final Victims victims;
    private final Shape shape;
    private final NodeState node;
    private @Nullable List<PodRow> best;
    private int setsTried;

    NodeClearing(ClusterState state, Victims victims, Shape shape, NodeState node) {
        this.state = state;
        this.victims = victims;
        this.shape = shape;
        this.node = node;
    }

    /** With those that must go along from other nodes. Null if there is no such set. */
    @Nullable
    List<PodRow> cheapest() {
        if (new Checks(state, shape).search(node) instanceof Cause cause
                && !cause.kind().isCrowding()) {
            return null;
        }
        List<PodRow> all = victims.on(node).stream()
                .filter(row -> victims.with(List.of(row)) != null)
                .toList();
        // Most pods on a GPU node have no GPU, and are seldom what stands in the way.
        List<PodRow> withDevices =
                all.stream().filter(row -> Demands.hasDevices(row.getPod())).toList();
        List<PodRow> candidates = withDevices.size() < all.size() && fitsWithout(withDevices)
                ? withDevices
                : fitsWithout(all) ? all : List.of();
        if (candidates.isEmpty()) {
            return null;
        }
        List<PodRow> needed = reprieve(candidates);
        best = victims.with(needed);
        // Sparing pods one by one finds a set from which none can be spared, and there may be a smaller one.
        List<PodRow> costly = new ArrayList<>(
                candidates.stream().filter(row -> !victims.isFree(row)).toList());
        Collections.reverse(costly);
        for (int size = fewestByResources(candidates);
                needed.size() < candidates.size()
                        && size <= costly.size()
                        && (best == null || size < victims.cost(best).pods());
                size++) {
            trySets(new ArrayList<>(candidates.stream().filter(victims::isFree).toList()), costly, size);
        }
        return best;
    }

    /** No smaller set of the candidates that cost something could free enough of every resource. */
    private int fewestByResources(List<PodRow> candidates) {
        int fewest = 1;
        for (Map.Entry<String, Long> wanted : shape.demand().getResources().entrySet()) {
            ToLongFunction<PodRow> held =
                    row -> row.getPod().getDemand().getResources().getOrDefault(wanted.getKey(), 0L);
            long lacking = wanted.getValue()
                    - node.allocatable(wanted.getKey())
                    + node.taken(wanted.getKey())
                    - candidates.stream()
                            .filter(victims::isFree)
                            .mapToLong(held)
                            .sum();
            long[] amounts = candidates.stream()
                    .filter(row -> !victims.isFree(row))
                    .mapToLong(held)
                    .sorted()
                    .toArray();
            int pods = 0;
            while (lacking > 0 && pods < amounts.length) {
                lacking -= amounts[amounts.length - ++pods];
            }
            fewest = Math.max(fewest, pods);
        }
        return fewest;
    }

    private void trySets(List<PodRow> gone, List<PodRow> from, int more) {
        if (more == 0) {
            setsTried++;
            List<PodRow> set = fitsWithout(gone) ? victims.with(reprieve(gone)) : null;
            if (set != null
                    && (best == null || Victims.Cost.ORDER.compare(victims.cost(set), victims.cost(best)) < 0)) {
                best = set;
            }
        }
        for (int i = 0; more > 0 && i + more <= from.size() && setsTried < SETS_TRIED_MAX; i++) {
            gone.add(from.get(i));
            trySets(gone, from.subList(i + 1, from.size()), more - 1);
            gone.remove(gone.size() - 1);
        }
    }

    /** Spares each in turn, if the pod still fits. */
    private List<PodRow> reprieve(List<PodRow> candidates) {
        List<PodRow> gone = new ArrayList<>(candidates);
        for (int i = 0; i < gone.size(); ) {
            PodRow spared = gone.remove(i);
            if (!fitsWithout(gone)) {
                gone.add(i++, spared);
            }
        }
        return gone;
    }

    private boolean fitsWithout(List<PodRow> gone) {
        try (Trial trial = new Trial(state)) {
            gone.forEach(row -> trial.remove(row.getPod()));
            return !gone.isEmpty() && new Checks(state, shape).search(node) instanceof Fit;
        }
    }
}
