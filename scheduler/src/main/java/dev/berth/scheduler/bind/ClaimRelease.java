package dev.berth.scheduler.bind;

import static java.util.Objects.requireNonNull;

import dev.berth.kube.ApiException;
import dev.berth.kube.ApiServer;
import dev.berth.kube.Mirror;
import dev.berth.kube.Pods;
import dev.berth.kube.dra.ClaimMark;
import dev.berth.kube.dra.ClaimReader;
import dev.berth.schemas.ClaimHolding;
import dev.berth.schemas.ClaimRow;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaim;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaimConsumerReference;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives an abandoned holding back, by changing its claim so that ingest sees it free. It goes on until the ledger's row changes. */
final class ClaimRelease {
    private static final Logger LOG = LoggerFactory.getLogger(ClaimRelease.class);
    private static final Duration FIRST_RECHECK = Duration.ofMillis(500);
    private static final Duration LONGEST_RECHECK = Duration.ofSeconds(10);
    private static final int LOOKS_BEFORE_WARNING = 5;

    private final ApiServer api;
    private final Mirror mirror;
    private final ClaimRow row;
    private volatile boolean closed;
    private int looks;

    ClaimRelease(ApiServer api, Mirror mirror, ClaimRow row) {
        this.api = api;
        this.mirror = mirror;
        this.row = row;
    }

    void close() {
        closed = true;
    }

    @Nullable
    Duration step() {
        if (closed) {
            return null;
        }
        looks++;
        String[] name = row.getClaim().getName().split("/", 2);
        try {
            api.readClaim(name[0], name[1])
                    .filter(claim ->
                            claim.getMetadata().getUid().equals(row.getClaim().getUid())
                                    && ClaimMark.on(claim) <= row.getAttempt())
                    .ifPresent(this::release);
        } catch (ApiException e) {
            if (looks == LOOKS_BEFORE_WARNING) {
                LOG.warn(
                        "ResourceClaim {} keeps its devices, as writes to it fail: {}",
                        row.getClaim().getName(),
                        e.getMessage());
            }
        }
        return Backoff.after(looks, FIRST_RECHECK, LONGEST_RECHECK);
    }

    /** An allocation that the ledger has not seen is left for it to judge first: it may be another scheduler's. */
    private void release(ResourceClaim claim) {
        ClaimHolding holding = requireNonNull(row.getHolding());
        boolean allocated = ClaimReader.allocationOf(claim) != null;
        if (!allocated && !holding.getAllocated()) {
            ClaimMark.end(api, claim, row.getAttempt());
        } else if (allocated
                && holding.getAllocated()
                && ClaimReader.consumersOf(claim).stream()
                        .allMatch(each -> holding.getConsumers().contains(each.getUid()) && !isBound(claim, each))) {
            api.deallocate(claim);
        }
    }

    private boolean isBound(ResourceClaim claim, ResourceClaimConsumerReference consumer) {
        Pod pod = mirror.pod(claim.getMetadata().getNamespace() + "/" + consumer.getName());
        return pod != null && Pods.uid(pod).equals(consumer.getUid()) && Pods.nodeOf(pod) != null;
    }
}
