package dev.berth.api;

import static java.util.Objects.requireNonNull;

import dev.berth.core.Capacities;
import dev.berth.core.place.Adoption;
import dev.berth.core.state.Charge;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.Certainty;
import dev.berth.schemas.Holding;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodRow;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A pod that holds GPUs, as the API lists it.
 *
 * @param bound false while the allocation is a reservation that is being carried out
 * @param identified false where the ids name units of a count, or the pod's cards are unknown
 * @param mismatch how the amounts differ from those that Berth would have given, if they do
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
        List<Share> devices,
        @Nullable String mismatch) {
    /** What the pod holds of one device at its peak. */
    public record Share(String id, long memoryMiB, long cores) {}

    static AllocationItem of(String cluster, NodeState node, PodRow row) {
        PodFacts pod = row.getPod();
        Holding holding = requireNonNull(row.getHolding());
        List<Share> shares = Charge.of(holding.getGrants()).stream()
                .map(charge -> new Share(
                        charge.device(), charge.amount(Capacities.MEMORY_MIB), charge.amount(Capacities.CORES)))
                .toList();
        return new AllocationItem(
                cluster,
                pod.getNamespace(),
                pod.getName(),
                pod.getUid(),
                holding.getNode(),
                holding.getSince(),
                holding.getBound(),
                holding.getCertainty() == Certainty.NAMED,
                shares,
                Adoption.difference(node, pod, holding));
    }
}
