package dev.berth.kube.dra;

import dev.berth.kube.ApiServer;
import dev.berth.kube.Fence;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaim;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The write that comes before an allocation: it adds Kubernetes' finalizer, and names the attempt. Only the writer of a
 * mark may allocate under it, once, and over that very version. So a higher mark ends every earlier attempt.
 */
public final class ClaimMark {
    public static final String ANNOTATION = "berth.dev/allocation-attempt";

    /** Kubernetes' claim controller clears only the allocations of claims that have it. */
    public static final String FINALIZER = "resource.kubernetes.io/delete-protection";

    /** A tenant can edit a mark. Far above this, the next could not be read back. */
    static final long HIGHEST = 1_000_000_000_000_000L;

    private ClaimMark() {}

    public static long on(ResourceClaim claim) {
        return Fence.attemptIn(claim, ANNOTATION);
    }

    public static ResourceClaim begin(ApiServer api, ResourceClaim claim, long attempt) {
        return write(
                api,
                claim,
                attempt,
                Stream.concat(claim.getFinalizers().stream(), Stream.of(FINALIZER))
                        .distinct()
                        .toList());
    }

    /** For a claim that is not allocated, which needs the finalizer no longer. */
    public static void end(ApiServer api, ResourceClaim claim, long attempt) {
        write(
                api,
                claim,
                attempt + 1,
                claim.getFinalizers().stream()
                        .filter(each -> !each.equals(FINALIZER))
                        .toList());
    }

    private static ResourceClaim write(ApiServer api, ResourceClaim claim, long attempt, List<String> finalizers) {
        return api.mark(claim, Map.of(ANNOTATION, Long.toString(attempt)), finalizers);
    }
}
