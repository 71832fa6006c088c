package dev.berth.api;

import static java.util.Objects.requireNonNull;

import dev.berth.core.state.Charge;
import dev.berth.core.state.Claims;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.DeviceState;
import dev.berth.core.state.NodeState;
import dev.berth.core.state.Pools;
import dev.berth.schemas.ClaimGrant;
import dev.berth.schemas.ClaimRow;
import dev.berth.schemas.PodRow;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * What one row of the allocations is about: a pod with devices, or a claim that holds some while no placed pod uses it.
 *
 * @param claims the pod's, or that one
 */
public record Holder(NodeState node, Pools pools, @Nullable PodRow pod, List<ClaimRow> claims) {
    /** The ledger holds other pods too, for their CPU and memory. */
    public static NavigableMap<String, Holder> on(ClusterState state, NodeState node) {
        NavigableMap<String, Holder> holders = new TreeMap<>();
        node.holders().forEach((key, row) -> {
            if (!row.getPod().getDemand().getAsks().isEmpty()
                    || !row.getPod().getClaims().isEmpty()) {
                holders.put(
                        key, new Holder(node, state.pools(), row, state.claims().of(row.getPod())));
            }
        });
        node.claims().forEach((name, row) -> {
            if (state.claims().holdersOf(name).isEmpty()) {
                holders.put(name, new Holder(node, state.pools(), null, List.of(row)));
            }
        });
        return holders;
    }

    String namespace() {
        return pod != null
                ? pod.getPod().getNamespace()
                : claims.get(0).getClaim().getName().split("/", 2)[0];
    }

    /** Takes either of a pooled device's names. */
    boolean holds(String device) {
        return shares().stream().anyMatch(share -> share.id().equals(device))
                || claims.stream()
                        .flatMap(row -> Claims.grantsOf(row).stream())
                        .anyMatch(grant -> grant.getDevice().equals(device));
    }

    List<AllocationItem.Share> shares() {
        List<AllocationItem.Share> shares = new ArrayList<>();
        for (Charge charge : pod == null
                ? List.<Charge>of()
                : Charge.of(requireNonNull(pod.getHolding()).getGrants())) {
            shares.add(AllocationItem.Share.of(charge.device(), charge.amounts()));
        }
        for (ClaimRow claim : claims) {
            for (ClaimGrant grant : Claims.grantsOf(claim)) {
                DeviceState device = pools.device(grant.getDevice());
                shares.add(AllocationItem.Share.of(
                        device == null ? grant.getDevice() : device.displayId(), grant.getAmounts()));
            }
        }
        return shares;
    }
}
