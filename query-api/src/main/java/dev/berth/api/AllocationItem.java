package dev.berth.api;

import dev.berth.core.Capacities;
import dev.berth.schemas.Certainty;
import dev.berth.schemas.Grant;
import dev.berth.schemas.Holding;
import dev.berth.schemas.PodFacts;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * A pod that holds GPUs, as the API lists it.
 *
 * @param bound false while the allocation is a reservation that is being carried out
 * @param identified false where the ids name units of a count, or the pod's cards are unknown
 */
public record AllocationItem(
        String cluster,
        String namespace,
        String pod,
        String uid,
        String node,
        Instant since,
        boolean bound,
        boolean identified,
        List<Share> devices) {
    /** What all of the pod's containers hold of one device. */
    public record Share(String id, long memoryMiB, long cores) {}

    static AllocationItem of(String cluster, PodFacts pod, Holding holding) {
        Map<String, Share> shares = new LinkedHashMap<>();
        for (Grant grant : holding.getGrants()) {
            Share share = new Share(
                    grant.getDevice(),
                    grant.getAmounts().getOrDefault(Capacities.MEMORY_MIB, 0L),
                    grant.getAmounts().getOrDefault(Capacities.CORES, 0L));
            shares.merge(
                    share.id(),
                    share,
                    (a, b) -> new Share(a.id(), a.memoryMiB() + b.memoryMiB(), a.cores() + b.cores()));
        }
        return new AllocationItem(
                cluster,
                pod.getNamespace(),
                pod.getName(),
                pod.getUid(),
                holding.getNode(),
                holding.getSince(),
                holding.getBound(),
                holding.getCertainty() == Certainty.NAMED,
                List.copyOf(shares.values()));
    }
}
