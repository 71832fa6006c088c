package dev.berth.scheduler.bind;

import static java.util.Objects.requireNonNull;

import dev.berth.kube.ApiException;
import dev.berth.kube.ApiServer;
import dev.berth.kube.Mirror;
import dev.berth.kube.Unreadable;
import dev.berth.kube.dra.Allocations;
import dev.berth.kube.dra.ClaimMark;
import dev.berth.kube.dra.ClaimReader;
import dev.berth.kube.read.Selectors;
import dev.berth.schemas.ClaimRow;
import dev.berth.schemas.PodFacts;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.resource.v1.AllocationResult;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaim;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaimConsumerReference;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Allocates one claim, and reserves it for pods. An allocation is written at most once: were it written again after the
 * claim controller had cleared it, the ledger would already have freed its devices. See {@link ClaimMark}.
 */
final class ClaimBinding {
    /** As long as kube-scheduler waits for binding conditions. */
    private static final Duration LIMIT = Duration.ofMinutes(10);

    private enum Right {
        TO_MARK,
        TO_ALLOCATE,
        NONE
    }

    private final ClaimPlan plan;
    private final long startedAt = System.nanoTime();
    private Right right;
    private volatile boolean revoked;
    private boolean mirrorTried;

    /** For each pod that waits for a driver, the version of the claim that it waits at. */
    private final Map<String, String> awaitedAt = new HashMap<>();

    ClaimBinding(ClaimPlan plan) {
        this.plan = plan;
        this.right = plan.isUnwritten() ? Right.TO_MARK : Right.NONE;
    }

    /** The ledger no longer shows the reservation. */
    void revoke() {
        revoked = true;
    }

    /** Returns whether the pod may be bound. */
    synchronized boolean advance(ApiServer api, Mirror mirror, PodFacts pod, String node) throws Lost {
        ClaimRow row = plan.row();
        ResourceClaim mirrored = mirror.get(ResourceClaim.class, plan.name());
        boolean overdue = System.nanoTime() - startedAt > LIMIT.toNanos();
        if (mirrored != null
                && !overdue
                && mirrored.getMetadata().getResourceVersion().equals(awaitedAt.get(pod.getUid()))) {
            return false;
        }
        // The mirror may be behind. That is harmless only where a conditional write comes next.
        boolean plain = !mirrorTried
                && row != null
                && mirrored != null
                && isSame(mirrored, row)
                && ClaimReader.allocationOf(mirrored) == null
                && mayMark(mirrored, row);
        mirrorTried = true;
        ResourceClaim claim = plain
                ? mirrored
                : api.readClaim(
                                pod.getNamespace(),
                                plan.name().substring(plan.name().indexOf('/') + 1))
                        .orElse(null);
        if (row == null || claim == null || !isSame(claim, row)) {
            throw Lost.claim(plan.name(), "is gone");
        }
        AllocationResult allocation = ClaimReader.allocationOf(claim);
        claim = allocation == null
                ? allocate(api, mirror, claim, row, pod)
                : join(api, claim, allocation, pod, mirror.node(node));
        String gate = ClaimMark.on(claim) == row.getAttempt()
                        && ClaimReader.consumersOf(claim).size() == 1
                ? Allocations.closedGate(claim, plan.devices())
                : null;
        if (gate != null) {
            throw Lost.claim(
                    plan.name(),
                    "was stored without what its devices need, as the API server's feature gate " + gate + " is off");
        }
        return isReady(claim, pod, overdue);
    }

    private ResourceClaim allocate(ApiServer api, Mirror mirror, ResourceClaim read, ClaimRow row, PodFacts pod)
            throws Lost {
        right = revoked ? Right.NONE : right;
        if (right == Right.NONE || read.getMetadata().getDeletionTimestamp() != null) {
            throw Lost.claim(plan.name(), right == Right.NONE ? "has lost its allocation" : "is being deleted");
        }
        AllocationResult allocation;
        try {
            allocation = Allocations.of(read, requireNonNull(row.getHolding()), plan.devices(), mirror);
        } catch (Unreadable e) {
            throw Lost.claim(plan.name(), requireNonNull(e.getMessage()));
        }
        ResourceClaim claim = read;
        if (mayMark(claim, row)) {
            claim = ClaimMark.begin(api, claim, row.getAttempt());
            right = Right.TO_ALLOCATE;
        }
        if (right != Right.TO_ALLOCATE
                || ClaimMark.on(claim) != row.getAttempt()
                || !claim.hasFinalizer(ClaimMark.FINALIZER)) {
            throw Lost.claim(plan.name(), "was interrupted while it was being allocated");
        }
        right = Right.NONE;
        try {
            return api.reserve(claim, allocation, List.of(consumer(pod)));
        } catch (ApiException e) {
            right = e.isConflict() ? Right.TO_ALLOCATE : Right.NONE; // Only a conflict proves that nothing was written.
            throw e;
        }
    }

    /** Whoever allocated it, and whichever devices it has, the pod can use it if its node reaches them. */
    private ResourceClaim join(
            ApiServer api, ResourceClaim claim, AllocationResult allocation, PodFacts pod, @Nullable Node node)
            throws Lost {
        right = Right.NONE;
        if (node == null || !Selectors.matches(ClaimReader.reachOf(allocation), node)) {
            throw Lost.claim(plan.name(), "was allocated out of the node's reach");
        }
        List<ResourceClaimConsumerReference> consumers = ClaimReader.consumersOf(claim);
        if (consumers.stream().anyMatch(each -> each.getUid().equals(pod.getUid()))) {
            return claim;
        }
        if (claim.getMetadata().getDeletionTimestamp() != null) {
            throw Lost.claim(plan.name(), "is being deleted");
        }
        return api.reserve(
                claim,
                null,
                Stream.concat(consumers.stream(), Stream.of(consumer(pod))).toList());
    }

    private boolean isReady(ResourceClaim claim, PodFacts pod, boolean overdue) throws Lost {
        Optional<String> failure = Allocations.failure(claim);
        Optional<String> awaited = Allocations.awaited(claim);
        if (failure.isPresent()) {
            throw Lost.claim(plan.name(), "has a device with the condition " + failure.get());
        }
        if (awaited.isPresent() && overdue) {
            throw Lost.claim(
                    plan.name(),
                    "did not get the condition " + awaited.get() + " within " + LIMIT.toMinutes() + " minutes");
        }
        awaitedAt.compute(
                pod.getUid(),
                (uid, old) -> awaited.isPresent() ? claim.getMetadata().getResourceVersion() : null);
        return awaited.isEmpty();
    }

    private boolean mayMark(ResourceClaim claim, ClaimRow row) {
        return right == Right.TO_MARK && ClaimMark.on(claim) < row.getAttempt();
    }

    private static boolean isSame(ResourceClaim claim, ClaimRow row) {
        return claim.getMetadata().getUid().equals(row.getClaim().getUid());
    }

    private static ResourceClaimConsumerReference consumer(PodFacts pod) {
        return new ResourceClaimConsumerReference(null, pod.getName(), "pods", pod.getUid());
    }
}
