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
import java.util.ArrayList;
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
    private final List<PodFacts> came = new ArrayList<>();
    private final List<PodFacts> left = new ArrayList<>();
    private boolean reshaped;

    /**
     * What has happened since the last look.
     *
     * @param nodes where room may have appeared or vanished
     * @param came with {@code left}, the pods that began or ceased to hold something; one that changed did both
     * @param reshaped whether a node, a device or a fixture has changed
     */
    record News(List<NodeState> nodes, List<PodFacts> came, List<PodFacts> left, boolean reshaped) {
        boolean isEmpty() {
            return nodes.isEmpty() && came.isEmpty() && left.isEmpty() && !reshaped;
        }
    }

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
            reshaped |= row.kind() != RowKey.Kind.CLUSTER;
            if (row.kind() == RowKey.Kind.NODE || row.kind() == RowKey.Kind.DEVICE) {
                changedNodes.add(row.name());
            }
            return;
        }

        PodRow before = state.pod(uid);
        PodRow committed = beneath.remove(uid);
        if (committed != null) {
            state.put(committed);
        }
        Transitions.apply(state, event);
        if (committed != null && before != null && event instanceof PodObserved) {
            overlay(requireNonNull(state.pod(uid)), before.getAttempt(), requireNonNull(before.getHolding()));
        }
        // A node has been charged for its reservation since the proposal, so neither of these two changes it.
        if (event instanceof Placed) {
            came.add(requireNonNull(state.pod(uid)).getPod());
        } else if (!(event instanceof Bound)) {
            note(before, left);
            note(state.pod(uid), came);
        }
    }

    News takeNews() {
        List<NodeState> nodes =
                changedNodes.stream().map(state::node).filter(Objects::nonNull).toList();
        News news = new News(nodes, List.copyOf(came), List.copyOf(left), reshaped);
        changedNodes.clear();
        came.clear();
        left.clear();
        reshaped = false;
        return news;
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
                if (verdict instanceof Cause cause && !cause.kind().bindsNewcomersOnly()) {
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

    private void note(@Nullable PodRow pod, List<PodFacts> holders) {
        if (pod != null && pod.getHolding() != null) {
            changedNodes.add(pod.getHolding().getNode());
            holders.add(pod.getPod());
        }
    }
}
