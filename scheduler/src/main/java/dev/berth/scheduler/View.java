package dev.berth.scheduler;

import static java.util.Objects.requireNonNull;

import dev.berth.core.place.Cause;
import dev.berth.core.place.Checks;
import dev.berth.core.place.Fit;
import dev.berth.core.place.Shape;
import dev.berth.core.place.Verdict;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.NodeState;
import dev.berth.core.state.RowKey;
import dev.berth.core.state.Transitions;
import dev.berth.schemas.Bound;
import dev.berth.schemas.Holding;
import dev.berth.schemas.Place;
import dev.berth.schemas.Placed;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodObserved;
import dev.berth.schemas.PodRow;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Committed state with the scheduler's own proposals laid over it, so that it can go on proposing without waiting. */
final class View {
    private final ClusterState state;

    /** The committed row beneath each proposal that the ledger has not answered. */
    private final Map<String, PodRow> beneath = new HashMap<>();

    private final Set<String> changedNodes = new HashSet<>();

    View(ClusterState state) {
        this.state = state;
    }

    ClusterState state() {
        return state;
    }

    int unanswered() {
        return beneath.size();
    }

    boolean isProposed(String uid) {
        return beneath.containsKey(uid);
    }

    Place propose(String uid, Fit fit) {
        PodRow committed = requireNonNull(state.pod(uid));
        long attempt = committed.getAttempt() + 1;
        overlay(committed, attempt, fit.reservation(Instant.EPOCH));
        return new Place(
                uid, attempt, fit.node().name(), Fit.picks(committed.getPod().getDemand(), fit.grants()));
    }

    void apply(Object event) {
        String uid = Transitions.podOf(event);
        if (uid == null) {
            RowKey row = Transitions.apply(state, event);
            if (row.kind() == RowKey.Kind.NODE || row.kind() == RowKey.Kind.DEVICE) {
                changedNodes.add(row.name());
            }
            return;
        }
        // The view has counted these two already. Any other news of a pod may change what fits on its node.
        boolean foreseen = event instanceof Placed || event instanceof Bound;
        PodRow before = state.pod(uid);
        PodRow committed = beneath.remove(uid);
        if (committed != null) {
            state.put(committed);
        }
        Transitions.apply(state, event);
        if (committed != null && before != null && event instanceof PodObserved) {
            overlay(requireNonNull(state.pod(uid)), before.getAttempt(), requireNonNull(before.getHolding()));
        }
        if (!foreseen) {
            markNodeOf(before);
            markNodeOf(state.pod(uid));
        }
    }

    /** The nodes where room may have appeared or vanished since the last call. */
    List<NodeState> takeChangedNodes() {
        List<NodeState> nodes =
                changedNodes.stream().map(state::node).filter(Objects::nonNull).toList();
        changedNodes.clear();
        return nodes;
    }

    /** Why each committed reservation on the node would not be granted today, by pod UID. */
    Map<String, Cause> lapsedReservations(NodeState node) {
        Map<String, Cause> lapsed = new HashMap<>();
        for (PodRow row : List.copyOf(node.holders().values())) {
            PodFacts pod = row.getPod();
            Holding holding = requireNonNull(row.getHolding());
            if (!holding.getBound() && !isProposed(pod.getUid())) {
                state.put(new PodRow(pod, row.getAttempt(), null));
                Verdict verdict = new Checks(state, Shape.of(state, pod))
                        .verify(state.node(node.name()), Fit.picks(pod.getDemand(), holding.getGrants()));
                state.put(row);
                // Pods placed since may have moved a spread or used a quota up, which is no reason to undo this one.
                if (verdict instanceof Cause cause && !cause.kind().isClusterWide()) {
                    lapsed.put(pod.getUid(), cause);
                }
            }
        }
        return lapsed;
    }

    private void overlay(PodRow committed, long attempt, Holding holding) {
        beneath.put(committed.getPod().getUid(), committed);
        state.put(new PodRow(committed.getPod(), attempt, holding));
    }

    private void markNodeOf(@Nullable PodRow pod) {
        if (pod != null && pod.getHolding() != null) {
            changedNodes.add(pod.getHolding().getNode());
        }
    }
}
