package dev.berth.api;

import static java.util.Objects.requireNonNull;

import dev.berth.core.Capacities;
import dev.berth.core.place.Adoption;
import dev.berth.schemas.Certainty;
import dev.berth.schemas.ClaimHolding;
import dev.berth.schemas.ClaimRow;
import dev.berth.schemas.Holding;
import dev.berth.schemas.PodFacts;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A {@link Holder}, as the API lists it.
 *
 * @param pod null for a claim that no placed pod uses, whose {@code uid} this then is
 * @param bound false while the allocation is a reservation that is being carried out
 * @param identified false where the ids name units of a count, or the pod's cards are unknown
 * @param mismatch how the amounts differ from those that Berth would have given, if they do
 */
public record AllocationItem(
        String cluster,
        String namespace,
        @Nullable String pod,
        String uid,
        @Nullable String node,
        Instant since,
        boolean bound,
        boolean identified,
        List<Share> devices,
        List<String> claims,
        @Nullable String mismatch) {
    /** What the pod holds of one device at its peak. */
    public record Share(String id, long memoryMiB, long cores) {
        static Share of(String id, Map<String, Long> amounts) {
            return new Share(
                    id, amounts.getOrDefault(Capacities.MEMORY_MIB, 0L), amounts.getOrDefault(Capacities.CORES, 0L));
        }
    }

    public static AllocationItem of(String cluster, Holder holder) {
        String node = holder.node().name().isEmpty() ? null : holder.node().name();
        List<String> claims = holder.claims().stream()
                .map(row -> row.getClaim().getName().split("/", 2)[1])
                .toList();
        if (holder.pod() == null) {
            ClaimRow claim = holder.claims().get(0);
            ClaimHolding holding = requireNonNull(claim.getHolding());
            return new AllocationItem(
                    cluster,
                    holder.namespace(),
                    null,
                    claim.getClaim().getUid(),
                    node,
                    holding.getSince(),
                    holding.getAllocated(),
                    true,
                    holder.shares(),
                    claims,
                    null);
        }
        PodFacts pod = holder.pod().getPod();
        Holding holding = requireNonNull(holder.pod().getHolding());
        boolean identified = holding.getCertainty() == Certainty.NAMED
                || (holding.getGrants().isEmpty() && holding.getCertainty() == Certainty.COUNTED && !claims.isEmpty());
        return new AllocationItem(
                cluster,
                pod.getNamespace(),
                pod.getName(),
                pod.getUid(),
                node,
                holding.getSince(),
                holding.getBound(),
                identified,
                holder.shares(),
                claims,
                Adoption.difference(holder.node(), pod, holding));
    }
}
