package dev.berth.core.plan;

import static java.util.Objects.requireNonNull;

import dev.berth.core.place.Fit;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.Transitions;
import dev.berth.schemas.ClaimReserved;
import dev.berth.schemas.ClaimRow;
import dev.berth.schemas.Holding;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodRow;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Changes to a state that are taken back when it closes. The pods must be the state's own. */
public final class Trial implements AutoCloseable {
    private final ClusterState state;
    private final Deque<Object> replaced = new ArrayDeque<>();

    public Trial(ClusterState state) {
        this.state = state;
    }

    public void reserve(PodFacts pod, Fit fit) {
        for (ClaimReserved reserved : fit.claimReservations(state, pod, Instant.EPOCH)) {
            replaced.push(requireNonNull(state.claims().named(reserved.getClaim())));
            Transitions.apply(state, reserved);
        }
        replace(pod, fit.reservation(Instant.EPOCH));
    }

    /** Opens the room that is kept for them. */
    public void liftPromises(List<PodFacts> pods) {
        pods.stream().filter(pod -> row(pod).getPromise() != null).forEach(pod -> replace(pod, null));
    }

    /** Keeps the room for its pods, as the ledger is about to. */
    public void promise(Clearing clearing) {
        List<String> leaving = clearing.leaving();
        for (Choice choice : clearing.choices()) {
            PodRow row = row(choice.pod());
            replaced.push(row);
            state.put(new PodRow(
                    row.getPod(), row.getAttempt(), null, choice.fit().promise(leaving, clearing.evicts())));
            leaving = List.of();
        }
    }

    /** Frees what the pod holds or is promised, and those of its claims that no other pod uses. */
    void remove(PodFacts pod) {
        boolean held = row(pod).getHolding() != null;
        replace(pod, null);
        for (ClaimRow claim : held ? state.claims().of(pod) : List.<ClaimRow>of()) {
            String name = claim.getClaim().getName();
            if (claim.getHolding() != null
                    && state.claims().holdersOf(name).isEmpty()
                    && state.claims()
                            .waitersOf(name)
                            .containsAll(claim.getHolding().getConsumers())) {
                free(claim);
            }
        }
    }

    void free(ClaimRow claim) {
        replaced.push(claim);
        state.put(new ClaimRow(claim.getClaim(), claim.getAttempt(), null));
    }

    ClusterState state() {
        return state;
    }

    @Override
    public void close() {
        while (!replaced.isEmpty()) {
            state.put(replaced.pop());
        }
    }

    private void replace(PodFacts pod, @Nullable Holding holding) {
        PodRow row = row(pod);
        replaced.push(row);
        state.put(new PodRow(row.getPod(), row.getAttempt(), holding, null));
    }

    private PodRow row(PodFacts pod) {
        return requireNonNull(state.pod(pod.getUid()));
    }
}
