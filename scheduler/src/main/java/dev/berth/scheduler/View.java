package dev.berth.scheduler;

import static java.util.Objects.requireNonNull;

import dev.berth.core.place.Cause;
import dev.berth.core.place.Checks;
import dev.berth.core.place.Fit;
import dev.berth.core.place.Shape;
import dev.berth.core.place.Verdict;
import dev.berth.core.plan.Trial;
import dev.berth.core.state.Claims;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.NodeState;
import dev.berth.core.state.RowKey;
import dev.berth.core.state.Transitions;
import dev.berth.schemas.Bound;
import dev.berth.schemas.ClaimGrant;
import dev.berth.schemas.ClaimReserved;
import dev.berth.schemas.ClaimRow;
import dev.berth.schemas.ClaimUse;
import dev.berth.schemas.Holding;
import dev.berth.schemas.Place;
import dev.berth.schemas.Placed;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodObserved;
import dev.berth.schemas.PodRow;
import dev.berth.schemas.Promise;
import dev.berth.schemas.RoomReleased;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Committed state with the scheduler's own proposals laid over it, so that it can go on proposing without waiting. */
final class View {
    private final ClusterState state;

    /** The committed row beneath each proposal that the ledger has not answered. */
    private final Map<String, PodRow> beneath = new HashMap<>();

    /** The same for claims. Such a claim belongs to the proposal of the one pod that is named with it. */
    private final Map<String, ClaimProposal> claimsBeneath = new HashMap<>();

    private final Set<String> changedClaims = new LinkedHashSet<>();
    private final Set<String> changedNodes = new HashSet<>();
    private final List<PodFacts> came = new ArrayList<>();
    private final List<PodFacts> left = new ArrayList<>();
    private boolean reshaped;
    private boolean poolsChanged;
    private boolean freed;

    private record ClaimProposal(String pod, ClaimRow committed) {}

    /**
     * What has happened since the last look.
     *
     * @param nodes where room may have appeared or vanished
     * @param came with {@code left}, the pods that began or ceased to hold something; one that changed did both
     * @param reshaped whether a node, a device or a fixture has changed
     * @param pools whether claims may fare differently on nodes that are not named
     * @param freed whether a claim or a promise has changed, which is room that no pod in {@code left} shows
     */
    record News(
            List<NodeState> nodes,
            List<PodFacts> came,
            List<PodFacts> left,
            boolean reshaped,
            boolean pools,
            boolean freed) {
        boolean mayHaveMadeRoom() {
            return reshaped || pools || freed || !left.isEmpty();
        }

        boolean isEmpty() {
            return nodes.isEmpty() && came.isEmpty() && left.isEmpty() && !reshaped && !pools;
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
        Place place = fit.proposal(committed);
        noteFreed(committed.getPromise());
        for (ClaimReserved reserved : fit.claimReservations(state, committed.getPod(), Instant.EPOCH)) {
            claimsBeneath.put(
                    reserved.getClaim(),
                    new ClaimProposal(uid, requireNonNull(state.claims().named(reserved.getClaim()))));
            Transitions.apply(state, reserved);
        }
        overlay(committed, place.getAttempt(), fit.reservation(Instant.EPOCH));
        return place;
    }

    @Nullable
    ClaimRow committedClaim(String name) {
        ClaimProposal proposal = claimsBeneath.get(name);
        return proposal == null ? state.claims().named(name) : proposal.committed();
    }

    void apply(Object event) {
        String claim = Transitions.claimOf(event);
        if (claim != null) {
            changeClaim(claim, () -> {
                removeProposal(claim);
                Transitions.apply(state, event);
            });
            return;
        }
        String uid = Transitions.podOf(event);
        if (uid == null) {
            long poolStamp = state.pools().stamp();
            RowKey row = Transitions.apply(state, event);
            poolsChanged |= state.pools().stamp() != poolStamp;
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
        PodRow after = state.pod(uid);
        if (before != null && (after == null || !Objects.equals(before.getPromise(), after.getPromise()))) {
            noteFreed(before.getPromise());
        }
        if (committed != null && before != null && (event instanceof PodObserved || event instanceof RoomReleased)) {
            overlay(requireNonNull(state.pod(uid)), before.getAttempt(), requireNonNull(before.getHolding()));
        } else if (committed != null) {
            for (ClaimUse use : committed.getPod().getClaims()) {
                ClaimProposal proposal = claimsBeneath.get(use.getName());
                if (proposal != null && proposal.pod().equals(uid)) {
                    changeClaim(use.getName(), () -> removeProposal(use.getName()));
                }
            }
        }
        // A node has been charged for its reservation since the proposal, so neither of these two changes it.
        if (event instanceof Placed) {
            came.add(requireNonNull(state.pod(uid)).getPod());
        } else if (!(event instanceof Bound)) {
            note(before, left);
            note(state.pod(uid), came);
        }
    }

    /** The names of the claims that have changed since the last look. */
    List<String> takeChangedClaims() {
        List<String> names = List.copyOf(changedClaims);
        changedClaims.clear();
        return names;
    }

    News takeNews() {
        List<NodeState> nodes =
                changedNodes.stream().map(state::node).filter(Objects::nonNull).toList();
        News news = new News(nodes, List.copyOf(came), List.copyOf(left), reshaped, poolsChanged, freed);
        freed = false;
        poolsChanged = false;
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
                Verdict verdict = verifyAgain(node, row);
                if (verdict instanceof Cause cause && !cause.kind().bindsNewcomersOnly()) {
                    lapsed.put(pod.getUid(), cause);
                }
            }
        }
        return lapsed;
    }

    /** Room that has been promised since is to be had after it, and no reason to undo it. */
    private Verdict verifyAgain(NodeState node, PodRow row) {
        PodFacts pod = row.getPod();
        try (Trial trial = new Trial(state)) {
            trial.liftPromises(node.promised().stream().map(PodRow::getPod).toList());
            state.put(new PodRow(pod, row.getAttempt(), null, null));
            Verdict verdict = new Checks(state, Shape.of(state, pod))
                    .verify(
                            state.node(node.name()),
                            Fit.picks(
                                    pod.getDemand(),
                                    requireNonNull(row.getHolding()).getGrants()),
                            List.of());
            state.put(row);
            return verdict;
        }
    }

    private void noteFreed(@Nullable Promise promise) {
        if (promise != null) {
            freed = true;
            changedNodes.add(promise.getNode());
            poolsChanged |= !promise.getClaimGrants().isEmpty();
        }
    }

    private void changeClaim(String name, Runnable change) {
        List<ClaimGrant> before = Claims.grantsOf(state.claims().named(name));
        change.run();
        List<ClaimGrant> after = Claims.grantsOf(state.claims().named(name));
        changedClaims.add(name);
        if (!before.equals(after)) {
            freed |= !before.isEmpty();
            for (NodeState node : state.pools()
                    .nodesTouchedBy(
                            Stream.concat(before.stream(), after.stream()).toList())) {
                changedNodes.add(node.name());
                poolsChanged |= node.name().isEmpty();
            }
            // A device that is not listed may have kept any other of its pool from being granted.
            poolsChanged |= before.stream().anyMatch(grant -> state.pools().device(grant.getDevice()) == null);
        }
    }

    private void removeProposal(String claim) {
        ClaimProposal proposal = claimsBeneath.remove(claim);
        if (proposal != null) {
            state.put(proposal.committed());
        }
    }

    private void overlay(PodRow committed, long attempt, Holding holding) {
        beneath.put(committed.getPod().getUid(), committed);
        state.put(new PodRow(committed.getPod(), attempt, holding, null));
    }

    private void note(@Nullable PodRow pod, List<PodFacts> holders) {
        if (pod != null && pod.getHolding() != null) {
            changedNodes.add(pod.getHolding().getNode());
            holders.add(pod.getPod());
        }
    }
}
