package dev.berth.core.decide;

import static java.util.Objects.requireNonNull;

import dev.berth.core.Selections;
import dev.berth.core.place.Shares;
import dev.berth.core.state.ClusterState;
import dev.berth.schemas.AbandonClaim;
import dev.berth.schemas.ClaimAbandoned;
import dev.berth.schemas.ClaimAllocated;
import dev.berth.schemas.ClaimAllocation;
import dev.berth.schemas.ClaimFacts;
import dev.berth.schemas.ClaimFreed;
import dev.berth.schemas.ClaimGrant;
import dev.berth.schemas.ClaimHolding;
import dev.berth.schemas.ClaimObserved;
import dev.berth.schemas.ClaimRemoved;
import dev.berth.schemas.ClaimRow;
import dev.berth.schemas.ObserveClaim;
import dev.berth.schemas.PodRow;
import dev.berth.schemas.RemoveClaim;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;

/**
 * What becomes of a claim's holding. Only what ingest sees of the claim frees it, so no report that is still on its way
 * can contradict that. The scheduler can only abandon it, which has the binder bring such a fact about.
 */
final class ClaimDecisions {
    private ClaimDecisions() {}

    static List<SpecificRecord> observe(ClusterState state, ObserveClaim report, Instant now) {
        ClaimFacts claim = report.getClaim();
        String name = claim.getName();
        ClaimRow row = state.claims().named(name);
        List<SpecificRecord> events = new ArrayList<>(2);
        if (row != null && !row.getClaim().getUid().equals(claim.getUid())) {
            events.add(new ClaimRemoved(name));
            row = null;
        }
        long attempt = Math.max(row == null ? 0 : row.getAttempt(), report.getMarked());
        boolean overtaken = row != null && attempt > row.getAttempt();
        ClaimHolding held = row == null ? null : row.getHolding();
        if (row == null || !row.getClaim().equals(claim) || (overtaken && held == null)) {
            events.add(new ClaimObserved(claim, attempt));
        }
        if (report.getAllocation() != null) {
            ClaimHolding seen = holding(state, name, report.getAllocation(), held, now);
            if (!Objects.equals(seen, held) || overtaken) {
                events.add(new ClaimAllocated(name, attempt, seen));
            }
        } else if (held != null && (held.getAllocated() || overtaken)) {
            events.add(new ClaimFreed(name, attempt));
        }
        return events;
    }

    static List<SpecificRecord> remove(ClusterState state, RemoveClaim command) {
        return state.claims().named(command.getName()) == null
                ? List.of()
                : List.of(new ClaimRemoved(command.getName()));
    }

    static List<SpecificRecord> abandon(ClusterState state, AbandonClaim command) {
        ClaimRow row = state.claims().named(command.getName());
        return row != null && row.getAttempt() == command.getAttempt() && isNeededOnlyBy(state, row, "")
                ? List.of(new ClaimAbandoned(command.getName(), "its pods fit on no node that reaches it"))
                : List.of();
    }

    /**
     * Abandons the claims that only this pod has a use for. When a pod ends, an allocation that was seen is left to
     * Kubernetes' claim controller.
     */
    static List<ClaimAbandoned> leave(ClusterState state, PodRow pod, boolean waitsOn) {
        return pod.getHolding() == null
                ? List.of()
                : state.claims().of(pod.getPod()).stream()
                        .filter(row -> isNeededOnlyBy(state, row, pod.getPod().getUid())
                                && (waitsOn || !requireNonNull(row.getHolding()).getAllocated()))
                        .map(row -> new ClaimAbandoned(
                                row.getClaim().getName(),
                                waitsOn ? "its pod's placement was withdrawn" : "its pod has ended"))
                        .toList();
    }

    /** Whether it has a live holding, on which no pod but that one is placed, here or by another scheduler. */
    private static boolean isNeededOnlyBy(ClusterState state, ClaimRow row, String pod) {
        ClaimHolding holding = row.getHolding();
        String name = row.getClaim().getName();
        return holding != null
                && !holding.getAbandoned()
                && state.claims().holdersOf(name).stream()
                        .allMatch(uid -> uid.equals(pod) || (!holding.getAllocated() && isBound(state, uid)))
                && holding.getConsumers().stream()
                        .allMatch(uid -> uid.equals(pod)
                                || state.claims().waitersOf(name).contains(uid));
    }

    /** The binder writes nothing for such a pod. If it has written for it, the allocation is seen and kept. */
    private static boolean isBound(ClusterState state, String uid) {
        return requireNonNull(requireNonNull(state.pod(uid)).getHolding()).getBound();
    }

    /** Grants that the ledger knows stand as they are, for their devices may have left the list since. */
    private static ClaimHolding holding(
            ClusterState state, String name, ClaimAllocation seen, @Nullable ClaimHolding held, Instant now) {
        List<ClaimGrant> known = held == null ? List.of() : held.getGrants();
        List<ClaimGrant> grants = seen.getDevices().stream()
                .map(result -> {
                    ClaimGrant fresh = Shares.grant(result, state.pools().device(result.getDevice()));
                    return known.stream()
                            .filter(grant -> grant.getCounters() != null && Shares.isSame(grant, fresh))
                            .findFirst()
                            .orElse(fresh);
                })
                .toList();
        boolean continues = held != null
                && grants.size() == known.size()
                && IntStream.range(0, grants.size()).allMatch(i -> Shares.isSame(grants.get(i), known.get(i)));
        boolean abandoned = held != null
                && held.getAbandoned()
                && state.claims().waitersOf(name).containsAll(seen.getConsumers());
        Instant since = held != null && continues ? held.getSince() : now;
        return new ClaimHolding(
                Selections.soleNode(seen.getReach()),
                seen.getReach(),
                grants,
                since,
                true,
                seen.getConsumers(),
                abandoned);
    }
}
